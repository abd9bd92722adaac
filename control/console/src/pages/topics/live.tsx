// Subscribing: the newest messages that match a filter.
import { useEffect, useState } from "preact/hooks";

import { asProblem, type Problem } from "../../api/client";
import { repeat } from "../../api/poll";
import type { AnyMessage } from "../../api/types";
import { Watch } from "../../api/watch";
import { Field } from "../../parts/form";
import { count, plural } from "../../parts/format";
import { Card } from "../../parts/layout";
import { amend } from "../../parts/location";
import { MESSAGE_COLUMNS, showMessage } from "../../parts/payload";
import { Empty, Failure } from "../../parts/states";
import { Table } from "../../parts/table";
import { Badge } from "../../parts/text";

const KEPT = 200;
const PERIOD_MS = 500;

interface Feed {
  messages: (AnyMessage & { number: number })[];
  received: number;
  missed: number;
  isLive?: boolean;
  hasLapsed?: boolean;
  problem?: Problem;
}

const NOTHING: Feed = { messages: [], received: 0, missed: 0 };

function useFeed(filter: string | undefined) {
  const [feed, setFeed] = useState(NOTHING);
  useEffect(() => {
    if (filter === undefined) return;
    setFeed(NOTHING);
    const watch = new Watch(filter);
    const end = () => watch.end();
    const stop = repeat(async (signal) => {
      try {
        const { messages, missed, hasLapsed } = await watch.take();
        if (signal.aborted) return;
        setFeed((old) => {
          const numbered = messages.map((each, at) => ({ ...each, number: old.received + at }));
          return {
            messages: [...numbered.reverse(), ...old.messages].slice(0, KEPT),
            received: old.received + messages.length,
            missed: old.missed + missed,
            isLive: true,
            hasLapsed: old.hasLapsed === true || hasLapsed,
          };
        });
      } catch (failure) {
        const problem = asProblem(failure);
        if (!signal.aborted) setFeed((old) => ({ ...old, isLive: false, problem }));
        if (problem.status === 400) stop();
      }
    }, PERIOD_MS);
    addEventListener("pagehide", end);
    return () => {
      removeEventListener("pagehide", end);
      stop();
      end();
    };
  }, [filter]);
  return feed;
}

export function Live({ filter }: { filter: string | undefined }) {
  const [typed, setTyped] = useState(filter ?? "");
  useEffect(() => setTyped((old) => filter ?? old), [filter]);
  const feed = useFeed(filter);
  const isLive = filter !== undefined && feed.isLive;
  const stops = filter === typed && feed.problem?.status !== 400;

  function submit(event: Event) {
    event.preventDefault();
    amend({ watch: stops ? null : typed });
  }
  const summary = (
    <>
      <span class="faint">
        {feed.received > 0 && plural(feed.received, "message")}
        {feed.missed > 0 && `, ${count(feed.missed)} too fast to show`}
        {feed.hasLapsed && " (with a gap)"}
      </span>
      {isLive && <Badge tone="good">live</Badge>}
    </>
  );
  return (
    <Card title="Subscribe" actions={summary} isFlush>
      <form class="row padded" onSubmit={submit}>
        <Field
          label="Filter"
          value={typed}
          onInput={setTyped}
          placeholder="fleet/*/engine/>"
          isRequired
        />
        <button type="submit">{stops ? "Stop" : "Subscribe"}</button>
      </form>
      <Failure problem={feed.problem} />
      <div class="feed">
        <Table
          label="Messages"
          rows={feed.messages}
          keyOf={(message) => String(message.number)}
          onOpen={(message) => showMessage(message)}
          columns={MESSAGE_COLUMNS}
          empty={isLive && <Empty title="Waiting for a message" />}
        />
      </div>
    </Card>
  );
}
