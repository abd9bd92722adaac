// One topic: its rate, its last value, and who would receive it.
import { change, get, withQuery } from "../../api/client";
import { useGet, usePoll } from "../../api/poll";
import type { List, Message, Subscription, TopicNode } from "../../api/types";
import { filterOf } from "../../api/watch";
import { ask } from "../../parts/dialog";
import { AdminButton } from "../../parts/form";
import { rate } from "../../parts/format";
import { Facts, Panel } from "../../parts/layout";
import { amend, linkHere, linkTo } from "../../parts/location";
import { PayloadBlock } from "../../parts/payload";
import { Loaded } from "../../parts/states";
import { Name, Time } from "../../parts/text";
import { readNode } from "./levels";

/** The tree gives only the start of a value. Up to this size, the whole is fetched. */
const LARGEST_FETCHED = 256 * 1024;
const RECEIVERS_SHOWN = 5;

const retainedRoute = (topic: string) => withQuery("retained", { filter: filterOf(topic) });

async function readTopic(topic: string, signal: AbortSignal) {
  const node = await readNode(topic, signal);
  if (!node?.retained || (node.last?.payload_bytes ?? 0) > LARGEST_FETCHED) return { node };
  return { node, retained: (await get<List<Message>>(retainedRoute(topic), signal)).items[0] };
}

/** The retained value where that is the last one, since it is whole. */
function lastValue({ last }: TopicNode, retained?: Message) {
  const startOf = (text = "") => text.slice(0, -4);
  const isSame =
    retained &&
    (last?.payload_base64 === undefined
      ? retained.payload?.startsWith(startOf(last?.payload)) &&
        new Blob([retained.payload]).size === last?.payload_bytes
      : retained.payload_base64?.startsWith(startOf(last.payload_base64)));
  return isSame ? retained : last;
}

function askToClear(topic: string) {
  ask({
    title: "Delete the retained value?",
    body: (
      <p>
        New subscribers to <Name text={topic} /> will get nothing. Present ones are not told.
      </p>
    ),
    verb: "Delete",
    isDestructive: true,
    act: async () => {
      const { removed } = await change<{ removed: number }>("DELETE", retainedRoute(topic));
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
      <button type="button" onClick={() => amend({ watch })}>
        Subscribe to it
      </button>
      {node?.retained && (
        <AdminButton onClick={() => askToClear(topic)}>Delete retained</AdminButton>
      )}
    </>
  );
  return (
    <Panel title={<Name text={topic} />} closed={linkHere({ topic: null })} actions={actions}>
      <Loaded from={found}>
        {({ retained }) => {
          if (!node) return <p class="faint">It has no retained value and no recent traffic.</p>;
          const value = lastValue(node, retained);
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
