// A stream's named subscriptions: how far behind each is, seeking, dead letters and redrive.
import { useState } from "preact/hooks";

import { change, path, Problem } from "../../api/client";
import { useGet, usePages } from "../../api/poll";
import type { NamedSubscription, Redriven, StoredMessage, Stream } from "../../api/types";
import { ask } from "../../parts/dialog";
import { AdminButton, Field, type Values } from "../../parts/form";
import { apiDuration, count, NONE, plural, words } from "../../parts/format";
import { Card, Facts, Panel, Part } from "../../parts/layout";
import { linkHere, usePlace } from "../../parts/location";
import { MESSAGE_COLUMNS } from "../../parts/payload";
import { Empty, Loaded } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Meter, Name, Names } from "../../parts/text";
import { showStored } from "./browser";

const TARGETS = {
  earliest: "The oldest message: replay all",
  latest: "The end: skip the backlog",
  time: "A time",
  offset: "An offset of one partition",
};

function SeekFields({ stream }: { stream: Stream }) {
  const [target, setTarget] = useState("earliest");
  const partitions = stream.partition_status.map(({ partition }) => String(partition));
  return (
    <>
      <Field label="Move to" name="target" options={TARGETS} value={target} onInput={setTarget} />
      {target === "time" && <Field label="Local time" name="to" type="datetime-local" isRequired />}
      {target === "offset" && (
        <div class="row">
          <Field label="Partition" name="partition" options={partitions} />
          <Field label="Offset" name="offsets" type="number" isRequired />
        </div>
      )}
      <p>Messages from there on are delivered, even if they were before. Earlier ones are not.</p>
    </>
  );
}

function seekBody(values: Values) {
  const target = values("target");
  if (target === "offset") return { offsets: { [values("partition")]: Number(values("offsets")) } };
  if (target !== "time") return { to: target };
  const time = new Date(values("to"));
  if (Number.isNaN(time.getTime())) throw new Problem(400, "That is not a time.", "to");
  return { to: time.toISOString() };
}

function askToSeek(route: string, name: string, stream: Stream) {
  ask({
    title: `Seek ${name}`,
    body: <SeekFields stream={stream} />,
    verb: "Seek",
    isDestructive: true,
    act: (values) => change("POST", `${route}/seek`, seekBody(values)).then(() => `Moved ${name}`),
  });
}

function askToRedrive(route: string, { name, dead }: NamedSubscription) {
  ask({
    title: `Redrive ${plural(dead, "dead letter")}?`,
    body: <p>They are delivered again to {name} alone, from attempt 1.</p>,
    verb: "Redrive",
    act: async () => {
      const { redriven } = await change<Redriven>("POST", `${route}/redrive`);
      return `Redrove ${plural(redriven, "message")}`;
    },
  });
}

function DeadLetters({ route, of }: { route: string; of: NamedSubscription }) {
  const pages = usePages<StoredMessage>(`${route}/dead`, 5, 5000);
  const redrive = (
    <AdminButton isDisabled={of.dead === 0} onClick={() => askToRedrive(route, of)}>
      Redrive
    </AdminButton>
  );
  return (
    <Part title="Dead letters" actions={redrive}>
      <PagedTable
        label="Dead letters"
        pages={pages}
        onOpen={showStored}
        columns={[
          ...MESSAGE_COLUMNS,
          { title: "Reason", cell: ({ reason = "" }) => words(reason) },
        ]}
        empty={<p class="faint">None</p>}
      />
    </Part>
  );
}

function settingsOf({ topics, filter, ack_deadline, retry, dead_letter }: NamedSubscription) {
  return {
    Topics: topics.length > 0 ? <Names texts={topics} /> : "All",
    Filter: <Name text={filter} />,
    "Ack deadline": apiDuration(ack_deadline),
    Retry: `After ${apiDuration(retry.min ?? "")}, up to ${apiDuration(retry.max ?? "")}`,
    "Gives up": dead_letter ? (
      <>
        After {plural(dead_letter.max_attempts ?? 0, "attempt")}, to{" "}
        <Name text={dead_letter.topic} />
      </>
    ) : (
      "Never"
    ),
  };
}

interface Of {
  /** The stream's. */
  route: string;
  stream: Stream;
}

function SubscriptionPanel({ route: parent, stream, name }: Of & { name: string }) {
  const route = parent + path`/subscriptions/${name}`;
  return (
    <Panel title={name} closed={linkHere({ sub: null })}>
      <Loaded from={useGet<NamedSubscription>(route)}>
        {(subscription) => (
          <div class="beside">
            <Part
              title="Settings"
              actions={
                <AdminButton onClick={() => askToSeek(route, name, stream)}>Seek</AdminButton>
              }
            >
              <Facts of={settingsOf(subscription)} />
            </Part>
            <DeadLetters route={route} of={subscription} />
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

export function Subscriptions({ route, stream }: Of) {
  const pages = usePages<NamedSubscription>(`${route}/subscriptions`, 20);
  const { sub } = usePlace().query;
  const streamName = `${stream.namespace}/${stream.name}`;
  const lag = ({ backlog }: NamedSubscription) => (
    <>
      <Meter share={backlog / Math.max(stream.stored_messages, 1)} tone="warn" /> {count(backlog)}
    </>
  );
  return (
    <>
      <Card title="Subscriptions" isFlush>
        <PagedTable
          label="Subscriptions"
          pages={pages}
          keyOf={({ name }) => name}
          link={({ name }) => linkHere({ stream: streamName, sub: name })}
          chosen={sub}
          columns={[
            { title: "Name", name: ({ name }) => name },
            { title: "Type", cell: ({ type }) => words(type) },
            { title: "Lag", kind: "wide", cell: lag },
            {
              title: "Oldest waiting",
              kind: "number",
              cell: ({ oldest_unacknowledged_age: age }) => (age ? apiDuration(age) : NONE),
            },
            { title: "Consumers", count: (row) => row.consumers },
            { title: "Acknowledged", count: (row) => row.acknowledged },
            { title: "Retried", count: (row) => row.redeliveries },
            { title: "Dead", count: (row) => row.dead, tone: "bad" },
            { title: "Lost", count: (row) => row.lost, tone: "bad" },
          ]}
          empty={
            <Empty
              title="Nothing consumes this stream"
              command={`switchyard subscription set ${streamName}/workers --start earliest`}
            />
          }
        />
      </Card>
      {sub !== undefined && (
        <SubscriptionPanel key={sub} route={route} stream={stream} name={sub} />
      )}
    </>
  );
}
