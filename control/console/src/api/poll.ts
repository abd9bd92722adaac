// Keeps what is on show fresh, without crowding an admin port that takes 32 requests at once.
import { useEffect, useRef, useState } from "preact/hooks";

import { asProblem, changes, get, type Problem, request, withQuery } from "./client";
import type { List } from "./types";

const USUAL_PERIOD_MS = 2000;
export const ONCE = Infinity;
/** So that a slow route takes at most a fifth of one connection's time. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 15_000;

/**
 * Runs `task` now, after each change, and a period after it last ended. It never runs twice at
 * once, and by default not in a hidden tab. Returns what stops it.
 */
export function repeat(
  task: (signal: AbortSignal) => Promise<void>,
  periodMs: number,
  { runsHidden = false } = {},
) {
  const ending = new AbortController();
  let timer: number | undefined;
  let isRunning = false;
  let isDue = true;

  async function runIfDue() {
    if (!isDue || isRunning || ending.signal.aborted || (document.hidden && !runsHidden)) return;
    clearTimeout(timer);
    [isDue, isRunning] = [false, true];
    const start = performance.now();
    await task(ending.signal);
    isRunning = false;
    const rest = Math.min(REST_FACTOR * (performance.now() - start), LONGEST_REST_MS);
    if (periodMs !== ONCE) timer = setTimeout(makeDue, Math.max(periodMs, rest));
    resume();
  }
  const resume = () => void runIfDue();
  function makeDue() {
    isDue = true;
    resume();
  }

  const stopListening = changes.listen(makeDue);
  document.addEventListener("visibilitychange", resume);
  resume();
  return () => {
    ending.abort();
    clearTimeout(timer);
    stopListening();
    document.removeEventListener("visibilitychange", resume);
  };
}

export interface Polled<T> {
  /** The last that came. It stays through a failure, and while that of a new key is on its way. */
  data?: T;
  problem?: Problem;
  /** Whether these are still of an earlier key. */
  isStale: boolean;
}

/** `key` names what `load` reads. With a null one nothing is read. */
export function usePoll<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  periodMs = USUAL_PERIOD_MS,
): Polled<T> {
  const [state, setState] = useState<{ key?: string; data?: T; problem?: Problem }>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    if (key === null) return;
    return repeat(async (signal) => {
      try {
        const data = await latest.current(signal);
        if (!signal.aborted) setState({ key, data });
      } catch (failure) {
        if (!signal.aborted) setState(({ data }) => ({ key, data, problem: asProblem(failure) }));
      }
    }, periodMs);
  }, [key, periodMs]);
  return key === null ? { isStale: false } : { ...state, isStale: state.key !== key };
}

export function useGet<T>(route: string | null, periodMs?: number) {
  return usePoll(route, (signal) => get<T>(route ?? "", signal), periodMs);
}

/** For a POST that changes nothing. It is made again when the body differs, unless that is null. */
export function useAnswer<T>(route: string, body: unknown) {
  const key = body === null ? null : JSON.stringify(body);
  return usePoll(key, (signal) => request<T>("POST", route, { body, signal }), ONCE);
}

export interface Paged<T> extends Polled<List<T>> {
  /** From 1. */
  number: number;
  previous?: () => void;
  next?: () => void;
}

/** One page of a list at a time, so that its length costs the browser nothing. */
export function usePages<T>(route: string, limit = 100, periodMs?: number): Paged<T> {
  const [trail, setTrail] = useState({ route, cursors: [] as string[] });
  if (trail.route !== route) setTrail({ route, cursors: [] });
  const cursors = trail.route === route ? trail.cursors : [];
  const page = useGet<List<T>>(withQuery(route, { limit, cursor: cursors.at(-1) }), periodMs);
  const next = page.data?.next;
  const turnTo = (to: string[]) => () => {
    if (!page.isStale) setTrail({ route, cursors: to });
  };
  return {
    ...page,
    number: cursors.length + 1,
    previous: cursors.length > 0 ? turnTo(cursors.slice(0, -1)) : undefined,
    next: next ? turnTo([...cursors, next]) : undefined,
  };
}

/** The value, once it has stopped changing. */
export function useSettled<T>(value: T, delayMs = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}
