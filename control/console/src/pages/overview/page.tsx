// The broker at a glance: rates, latency, drops and each shard's load.
import { broker, HISTORY_SECONDS, type Reading } from "../../api/status";
import { useStore } from "../../api/store";
import type { Shard, Status } from "../../api/types";
import { Segments } from "../../parts/form";
import {
  bytes,
  compact,
  count,
  duration,
  NONE,
  percent,
  plural,
  rate,
  sum,
  words,
} from "../../parts/format";
import { Card, Facts, Page } from "../../parts/layout";
import { usePlace } from "../../parts/location";
import { Plot } from "../../parts/plot";
import { DROPS } from "../../parts/reasons";
import { Empty, Loaded } from "../../parts/states";
import { Table } from "../../parts/table";
import { Meter } from "../../parts/text";
import { type Interval, intervalsOf } from "./intervals";

const SPANS = new Map([
  ["1m", 60],
  ["5m", 300],
  ["15m", 900],
  ["1h", HISTORY_SECONDS],
]);
const MOST_SHARD_LINES = 8;
const OVERLOADED = 0.85;

type Measure = (interval: Interval) => number | null;

const totalRate = (name: string) => (interval: Interval) =>
  interval.rate((status) => status.totals[name]);
const shardRate = (shard: number, name: keyof Shard) => (interval: Interval) =>
  interval.rate((status) => status.shards[shard]?.[name]);
const loadOf = (shard: number) => (interval: Interval) =>
  Math.min(shardRate(shard, "busy_seconds")(interval), 1);
const dropRate = (interval: Interval) => interval.rate(({ drops }) => sum(Object.values(drops)));

const dropsOf = (status: Status) =>
  Object.entries(status.drops).filter(([, dropped]) => dropped > 0);

function loadLines({ shards }: Status): Record<string, Measure> {
  if (shards.length <= MOST_SHARD_LINES)
    return Object.fromEntries(shards.map(({ shard }) => [`Shard ${shard}`, loadOf(shard)]));
  const loads = (interval: Interval) => shards.map(({ shard }) => loadOf(shard)(interval));
  return {
    Busiest: (interval) => Math.max(...loads(interval)),
    Mean: (interval) => sum(loads(interval)) / shards.length,
    Idlest: (interval) => Math.min(...loads(interval)),
  };
}

function dropLines(status: Status): Record<string, Measure> {
  const lines = dropsOf(status).map(([reason]): [string, Measure] => [
    words(reason),
    (interval) => interval.rate(({ drops }) => drops[reason]),
  ]);
  return lines.length > 0 ? Object.fromEntries(lines) : { All: dropRate };
}

function Shards({ status, now }: { status: Status; now: Interval | null }) {
  const share = (value: number) => (
    <>
      <Meter share={value} tone={value > OVERLOADED ? "warn" : "info"} /> {percent(value)}
    </>
  );
  const rateOf = (name: keyof Shard) => (row: Shard) => now && shardRate(row.shard, name)(now);
  return (
    <Table
      label="Shards"
      rows={status.shards}
      columns={[
        { title: "Shard", cell: (row) => row.shard },
        { title: "Busy", kind: "wide", cell: (row) => now && share(loadOf(row.shard)(now)) },
        {
          title: "CPU",
          kind: "number",
          cell: (row) => (now ? percent(rateOf("cpu_seconds")(row) ?? 0) : NONE),
        },
        { title: "Clients", kind: "number", cell: (row) => count(row.clients) },
        { title: "In", kind: "number", cell: (row) => rate(rateOf("messages_received")(row)) },
        { title: "Out", kind: "number", cell: (row) => rate(rateOf("messages_sent")(row)) },
        { title: "Memory", kind: "number", cell: (row) => bytes(row.memory_bytes) },
      ]}
    />
  );
}

function Drops({ status }: { status: Status }) {
  return (
    <Table
      label="Drops"
      rows={dropsOf(status)}
      columns={[
        { title: "Reason", cell: ([reason]) => words(reason) },
        { title: "Meaning", kind: "prose", cell: ([reason]) => DROPS[reason] },
        { title: "Messages", kind: "number", cell: ([, dropped]) => count(dropped) },
      ]}
      empty={<Empty title="No message has been dropped" />}
    />
  );
}

function Dashboard({
  readings,
  status,
  span,
}: {
  readings: Reading[];
  status: Status;
  span: number;
}) {
  const { times, intervals } = intervalsOf(readings, span);
  const now = intervalsOf(readings.slice(-2), span).intervals.at(-1) ?? null;
  const plot = (
    title: string,
    lines: Record<string, Measure>,
    scale: Pick<Parameters<typeof Plot>[0], "format" | "leastTop" | "isBinary">,
  ) => {
    const series = Object.entries(lines).map(([label, measure]) => ({
      label,
      values: intervals.map((interval) => interval && measure(interval)),
    }));
    return (
      <Card title={title}>
        <Plot label={title} times={times} series={series} spanSeconds={span} {...scale} />
      </Card>
    );
  };
  const { totals } = status;
  return (
    <>
      <Facts
        look="figures"
        of={{
          "Messages in": rate(now && totalRate("messages_received")(now)),
          "Messages out": rate(now && totalRate("messages_sent")(now)),
          Dropped: rate(now && dropRate(now)),
          Connected: count(totals.clients ?? 0),
          Subscriptions: count(totals.subscriptions ?? 0),
          Retained: count(totals.retained ?? 0),
          "In streams": bytes(status.storage.stream_bytes),
        }}
      />
      <div class="plots">
        {plot(
          "Messages a second",
          { In: totalRate("messages_received"), Out: totalRate("messages_sent") },
          { format: compact },
        )}
        {plot(
          "Bytes a second",
          { In: totalRate("received_bytes"), Out: totalRate("sent_bytes") },
          { format: bytes, isBinary: true, leastTop: 1024 },
        )}
        {plot("Drops a second", dropLines(status), { format: compact })}
        {plot(
          "Latency in the broker",
          { p50: (of) => of.percentile("turn", 0.5), p99: (of) => of.percentile("turn", 0.99) },
          { format: duration, leastTop: 1e-4 },
        )}
        {plot(
          "Latency of the disk",
          { p50: (of) => of.percentile("commit", 0.5), p99: (of) => of.percentile("commit", 0.99) },
          { format: duration, leastTop: 1e-3 },
        )}
        {plot("Load of each shard", loadLines(status), { format: percent, leastTop: 0.05 })}
      </div>
      <div class="halves">
        <Card title="Shards" isFlush>
          <Shards status={status} now={now} />
        </Card>
        <Card title="Drops since the start" isFlush>
          <Drops status={status} />
        </Card>
      </div>
    </>
  );
}

export function Overview() {
  const { readings, problem } = useStore(broker);
  const { span: asked = "" } = usePlace().query;
  const span = SPANS.has(asked) ? asked : "1m";
  const status = readings.at(-1)?.status;
  const note = status && (
    <span class="faint">
      Version {status.version} · {status.io} · {plural(status.shards.length, "shard")} · up{" "}
      {duration(Math.ceil(status.uptime_seconds))}
    </span>
  );
  const spans = (
    <Segments label="Time span" parameter="span" value={span} options={[...SPANS.keys()]} />
  );
  return (
    <Page title="Overview" note={note} actions={spans}>
      <Loaded from={{ data: status, problem, isStale: false }}>
        {(data) => <Dashboard readings={readings} status={data} span={SPANS.get(span) ?? 0} />}
      </Loaded>
    </Page>
  );
}
