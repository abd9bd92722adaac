// A value that outlives the components which show it.
import { useLayoutEffect, useState } from "preact/hooks";

export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.listeners]) listener();
  }

  /** Returns what ends the listening. */
  listen(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.value);
  useLayoutEffect(() => {
    show(store.value);
    return store.listen(() => show(store.value));
  }, [store]);
  return store.value;
}
