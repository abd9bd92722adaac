// Finds a real message that a view selects, to preview it with.
import { get, request, withQuery } from "../../api/client";
import type { List, AnyMessage, Preview } from "../../api/types";
import { Watch } from "../../api/watch";

const CANDIDATES = 10;
const LISTENS = 5;
const LISTEN_MS = 400;

/** A filter that covers the selector: itself if it is one, or else its literal first levels. */
function filterCovering(spec: string) {
  const [, smart, word = ""] = /^\s*map\s+(filter\s+)?('[^']*'|"[^"]*"|\S+)/i.exec(spec) ?? [];
  const selector = word.replace(/^(['"])(.*)\1$/s, "$2");
  if (smart) return selector;
  const levels = selector
    .replace(/^[?*>]/, "")
    .replace(/\/+$/, "")
    .split("/");
  const pattern = levels.findIndex((level) => !/^\$?[\w-]+$/.test(level));
  return [...(pattern < 0 ? levels : levels.slice(0, pattern)), "#"].join("/");
}

async function firstSelected(spec: string, messages: AnyMessage[], signal: AbortSignal) {
  const whole = messages.filter(
    ({ payload, payload_bytes: size = 0 }) => payload && new Blob([payload]).size >= size,
  );
  const byTopic = new Map(whole.map((message) => [message.topic, message]));
  for (const message of [...byTopic.values()].slice(0, CANDIDATES)) {
    const body = { spec, topic: message.topic };
    if ((await request<Preview>("POST", "views:preview", { body, signal })).selected)
      return message;
  }
  return undefined;
}

/** Among retained messages, and then in two seconds of traffic. */
export async function findSample(spec: string, signal: AbortSignal) {
  const filter = filterCovering(spec);
  const route = withQuery("retained", { filter, limit: CANDIDATES });
  let found = await firstSelected(spec, (await get<List<AnyMessage>>(route, signal)).items, signal);
  const watch = new Watch(filter);
  try {
    for (let turn = 0; turn <= LISTENS && !found && !signal.aborted; ++turn) {
      if (turn > 0) await new Promise((resolve) => setTimeout(resolve, LISTEN_MS));
      found = await firstSelected(spec, (await watch.take()).messages, signal);
    }
  } finally {
    watch.end();
  }
  return found;
}
