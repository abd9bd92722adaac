// The broker's status, which every page shares, and its last hour.
import { asProblem, get, type Problem } from "./client";
import { repeat } from "./poll";
import { Store, useStore } from "./store";
import type { Status } from "./types";

export const HISTORY_SECONDS = 3600;

export interface Reading {
  /** Seconds since 1970, by the browser's clock. */
  time: number;
  status: Status;
}

export const broker = new Store<{ readings: Reading[]; problem?: Problem }>({ readings: [] });

async function read(signal: AbortSignal) {
  const { readings } = broker.value;
  try {
    const status = await get<Status>("status", signal);
    const time = Date.now() / 1000;
    // One that follows a change at once would give a rate of too short a time.
    if (time - (readings.at(-1)?.time ?? 0) < 0.5 && time >= (readings.at(-1)?.time ?? 0)) return;
    const kept = readings.filter((old) => old.time > time - HISTORY_SECONDS && old.time < time);
    broker.set({ readings: [...kept, { time, status }] });
  } catch (failure) {
    if (!signal.aborted) broker.set({ readings, problem: asProblem(failure) });
  }
}

/** Also in a hidden tab, so that the plots have what happened meanwhile. Returns what stops it. */
export function followStatus() {
  const stop = repeat(read, 1000, { runsHidden: true });
  return () => {
    stop();
    broker.set({ readings: [] });
  };
}

/** Apart from the readings, so that those who ask only this are not drawn again each second. */
const role = new Store<Status["token"]["role"] | null>(null);
broker.listen(() => role.set(broker.value.readings.at(-1)?.status.token.role ?? null));

export const useIsAdmin = () => useStore(role) === "admin";
