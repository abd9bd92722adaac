// One topic: its rate, its last value, and who would receive it.
import { change, get, withQuery } from "../../api/client";
import { useGet, usePoll } from "../../api/poll";
import type { Branch as TopicNode, List, Message, Removed, Subscription } from "../../api/types";
import { filterOf } from "../../api/watch";
import { ask } from "../../parts/dialog";
import { AdminButton, Button } from "../../parts/form";
import { rate } from "../../parts/format";
import { Facts, Panel } from "../../parts/layout";
import { amend, linkHere, linkTo } from "../../parts/location";
import { givenBytes, PayloadBlock } from "../../parts/payload";
import { Loaded } from "../../parts/states";
import { Name, Time } from "../../parts/text";
import { readNode } from "./levels";

/** The tree gives only the start of a value. Up to this size, the whole is fetched. */
const LARGEST_FETCHED = 256 * 1024;
const RECEIVERS_SHOWN = 5;

const retainedRoute = (topic: string) => withQuery("retained", { filter: filterOf(topic) });

/** The last value, made whole where the retained one begins with it and has its size. */
async function lastValue({ topic, retained, last }: TopicNode, signal: AbortSignal) {
  const size = last?.payload_bytes ?? 0;
  if (!last || !retained || givenBytes(last) >= size || size > LARGEST_FETCHED) return last;
  const [whole] = (await get<List<Message>>(retainedRoute(topic), signal)).items;
  const form = last.payload === undefined ? "payload_base64" : "payload";
  return whole?.[form]?.startsWith(last[form] ?? "") && givenBytes(whole) === size ? whole : last;
}

async function readTopic(topic: string, signal: AbortSignal) {
  const node = await readNode(topic, signal);
  return { node, value: node && (await lastValue(node, signal)) };
}

function askToClear(topic: string) {
  ask({
    title: "Delete the retained value?",
    body: (
      <p>
        New subscribers to <Name text={topic} /> will get nothing. Present ones get an empty
        message.
      </p>
    ),
    verb: "Delete",
    isDestructive: true,
    act: async () => {
      const { removed } = await change<Removed>("DELETE", retainedRoute(topic));
      return removed > 0 ? "Deleted the retained value" : "Nothing was deleted: a view may own it";
    },
  });
}

function Receivers({ topic }: { topic: string }) {
  const route = withQuery("subscriptions", { topic, limit: RECEIVERS_SHOWN });
  const { data } = useGet<List<Subscription>>(topic ? route : null, 5000);
  if (!data) return null;
  if (data.items.length === 0) return <span class="faint">No client</span>;
  return (
    <span class="names">
      {data.items.map(({ client_id: id }, at) => (
        <a key={at} href={linkTo("clients", { id })}>
          <Name text={id} />
        </a>
      ))}
      {data.next && <span class="faint">and more</span>}
    </span>
  );
}

export function TopicPanel({ topic }: { topic: string }) {
  const found = usePoll(topic, (signal) => readTopic(topic, signal));
  const node = found.data?.node;
  const watch = node?.has_children ? `${filterOf(topic)}/#` : filterOf(topic);
  const actions = (
    <>
      <Button onClick={() => amend({ watch })}>Subscribe to it</Button>
      {node?.retained && (
        <AdminButton onClick={() => askToClear(topic)}>Delete retained</AdminButton>
      )}
    </>
  );
  return (
    <Panel title={<Name text={topic} />} closed={linkHere({ topic: null })} actions={actions}>
      <Loaded from={found}>
        {({ value }) => {
          if (!node) return <p class="faint">It has no retained value and no recent traffic.</p>;
          const facts = {
            [node.has_children ? "Rate, with all below" : "Rate"]: rate(node.rate),
            "Last seen": node.last?.time ? <Time at={node.last.time} /> : undefined,
            Retained: value ? (node.retained ? "Yes" : "No") : undefined,
            "Received by": <Receivers topic={topic} />,
          };
          return (
            <>
              <Facts of={facts} />
              {value && <PayloadBlock of={value} />}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
