// Rates and percentiles, from the differences between readings of counters that only grow.
import type { Reading } from "../../api/status";
import type { Status } from "../../api/types";
import { sum } from "../../parts/format";

/** A browser may wake a hidden tab only once a minute. Readings further apart span an outage. */
const LONGEST_STEP_SECONDS = 75;
const MOST_POINTS = 360;

export class Interval {
  constructor(
    readonly before: Status,
    readonly after: Status,
  ) {}

  /** By the broker's clock, so that a slow answer does not distort it. */
  rate(counter: (status: Status) => number | undefined) {
    const growth = (counter(this.after) ?? 0) - (counter(this.before) ?? 0);
    return Math.max(growth, 0) / (this.after.uptime_seconds - this.before.uptime_seconds);
  }

  /** The upper bound of the bucket that holds it. Null if nothing was timed. */
  percentile(of: "turn" | "commit", share: number) {
    const { bounds_seconds: bounds, [of]: totals } = this.after.latency;
    const counts = totals.map((total, at) => total - (this.before.latency[of][at] ?? 0));
    let rank = sum(counts) * share;
    if (rank <= 0) return null;
    const bucket = counts.findIndex((count) => (rank -= count) <= 0);
    return bounds[bucket] ?? bounds.at(-1) ?? null;
  }
}

function follows(before: Reading, after: Reading) {
  const elapsed = after.status.uptime_seconds - before.status.uptime_seconds;
  // A restart sets the uptime back.
  return elapsed > 0 && after.time - before.time < LONGEST_STEP_SECONDS;
}

/** The intervals that end within the span, with null for each gap. A long span has long ones. */
export function intervalsOf(readings: Reading[], spanSeconds: number) {
  const from = (readings.at(-1)?.time ?? 0) - spanSeconds;
  const step = spanSeconds / MOST_POINTS;
  const times: number[] = [];
  const intervals: (Interval | null)[] = [];
  let start: Reading | undefined;
  readings.forEach((reading, at) => {
    const [previous, next] = [readings[at - 1], readings[at + 1]];
    const isGap = !previous || !follows(previous, reading);
    const continues = next && follows(reading, next);
    // Ends fall on multiples of the step, so that old points hold still.
    if (!isGap && continues && Math.floor(next.time / step) === Math.floor(reading.time / step))
      return;
    if (reading.time >= from) {
      times.push(reading.time);
      intervals.push(isGap || !start ? null : new Interval(start.status, reading.status));
    }
    start = reading;
  });
  return { times, intervals };
}
