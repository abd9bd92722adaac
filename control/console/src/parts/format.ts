// Numbers, sizes and times as short text.

export const NONE = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number) => whole.format(value);

export function compact(value: number) {
  if (value > 0 && value < 0.01) return "<0.01";
  return brief.format(value < 1 ? Math.round(value * 100) / 100 : value).replace("K", "k");
}

export const rate = (value?: number | null) => (value == null ? NONE : `${compact(value)}/s`);
export const percent = (share: number) => `${Number((share * 100).toFixed(share < 0.1 ? 1 : 0))}%`;
export const plural = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const words = (name: string) => name.replaceAll("_", " ");
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

const threeDigits = (value: number) =>
  value < 100 ? Number(value.toPrecision(3)) : Math.round(value);

export function bytes(value: number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${threeDigits(value / 1024 ** power)} ${units[power]}`;
}

export function duration(seconds: number) {
  if (seconds === 0) return "0";
  if (seconds < 0.001) return `${threeDigits(seconds * 1e6)} µs`;
  if (seconds < 1) return `${threeDigits(seconds * 1e3)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const [size, unit, smaller, smallerUnit] =
    seconds < 3600
      ? [60, "min", 1, "s"]
      : seconds < 86400
        ? [3600, "h", 60, "min"]
        : [86400, "d", 3600, "h"];
  const rest = Math.floor((seconds % size) / smaller);
  return `${Math.floor(seconds / size)} ${unit}${rest ? ` ${rest} ${smallerUnit}` : ""}`;
}

const SECONDS_IN: Partial<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400 };

/** Of one that the API gave, such as "90s". */
export function apiDuration(text: string) {
  const [, number, unit = ""] = /^(\d+)(\w+)$/.exec(text) ?? [];
  const seconds = SECONDS_IN[unit];
  return seconds ? duration(Number(number) * seconds) : text;
}

const twoDigits = (value: number) => String(value).padStart(2, "0");

export const clock = (time: Date) =>
  [time.getHours(), time.getMinutes(), time.getSeconds()].map(twoDigits).join(":");

/** In the browser's zone, with the date unless it is today's. */
export function moment(time: Date) {
  if (time.toDateString() === new Date().toDateString()) return clock(time);
  const date = [time.getFullYear(), time.getMonth() + 1, time.getDate()].map(twoDigits).join("-");
  return `${date} ${clock(time)}`;
}
