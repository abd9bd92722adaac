// A stream's partitions, grouped by the node and the shard, and so the core, that own them.
import { useMemo, useRef } from "preact/hooks";

import type { Partition, Stream } from "../../api/types";
import { bytes, compact, count, plural, rate, sum } from "../../parts/format";
import { amend, usePlace } from "../../parts/location";
import { Meter } from "../../parts/text";

/** Past this the tiles shrink to their numbers. */
const MOST_IN_FULL = 32;

const kept = (partition: Partition) => partition.next_offset - partition.first_offset;

function homeOf({ leader, shard }: Partition) {
  if (leader === undefined) return `Shard ${shard}`;
  return leader === null ? "No leader" : `Node ${leader}, shard ${shard}`;
}

/** Messages a second, by partition, between the last two readings. */
function useRates(partitions: Partition[]) {
  const last = useRef<{ at: number; partitions: Partition[]; rates?: number[] }>();
  return useMemo(() => {
    const [at, before] = [performance.now() / 1000, last.current];
    if (before && at - before.at < 1) return before.rates;
    const rates =
      before &&
      partitions.map(
        ({ partition, next_offset: next }) =>
          Math.max(next - (before.partitions[partition]?.next_offset ?? 0), 0) / (at - before.at),
      );
    last.current = { at, partitions, rates };
    return rates;
  }, [partitions]);
}

export function Partitions({ stream: { partition_status: all } }: { stream: Stream }) {
  const rates = useRates(all);
  const chosen = Number(usePlace().query.partition ?? 0);
  const fullest = Math.max(1, ...all.map(kept));
  const isBrief = all.length > MOST_IN_FULL;
  const homes = [...new Set(all.map(homeOf))].sort((one, other) =>
    one.localeCompare(other, "en", { numeric: true }),
  );

  const tile = (each: Partition) => (
    <button
      key={each.partition}
      type="button"
      // The browser's own choice of partition is the keyboard's way through so many.
      tabIndex={isBrief ? -1 : 0}
      aria-label={`Partition ${each.partition}: ${plural(kept(each), "message")}`}
      aria-pressed={each.partition === chosen}
      title={`${count(kept(each))} messages from offset ${each.first_offset}, ${bytes(each.bytes)}`}
      onClick={() => amend({ partition: each.partition, offset: null })}
    >
      <b>{each.partition}</b>
      {!isBrief && <span>{compact(kept(each))}</span>}
      <Meter share={kept(each) / fullest} />
    </button>
  );
  return (
    <div class={isBrief ? "partitions brief" : "partitions"}>
      {homes.map((home) => {
        const own = all.filter((partition) => homeOf(partition) === home);
        const lagging = own.filter((each) => each.in_sync?.length !== each.replicas?.length).length;
        return (
          <div key={home} role="group" aria-label={home}>
            <p>
              <b>{home}</b>{" "}
              <span class="faint">
                {plural(own.length, "partition")} · {bytes(sum(own.map((each) => each.bytes)))}
                {lagging !== 0 && ` · ${count(lagging)} with a replica out of sync`}
                {rates && ` · ${rate(sum(own.map(({ partition }) => rates[partition] ?? 0)))}`}
              </span>
            </p>
            <div class="tiles">{own.map(tile)}</div>
          </div>
        );
      })}
    </div>
  );
}
