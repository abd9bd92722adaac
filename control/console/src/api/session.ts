// The token that the console signs its requests with, and where the browser keeps it.
import { Store } from "./store";

const KEY = "switchyard.token";

/** Where site data is blocked even reading throws, and then nothing is kept. */
export function withStorage<T>(access: () => T): T | null {
  try {
    return access();
  } catch {
    return null;
  }
}

export const session = new Store<{ token: string | null; whyEnded?: string }>({
  token: withStorage(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)),
});

/** Unless it is remembered, the token goes with the tab. */
export function signIn(token: string, isRemembered = false) {
  withStorage(() => {
    sessionStorage.setItem(KEY, token);
    if (isRemembered) localStorage.setItem(KEY, token);
  });
  session.set({ token });
}

export function signOut(whyEnded?: string) {
  withStorage(() => {
    sessionStorage.removeItem(KEY);
    // A stale link must not cost the token that was remembered.
    if (!whyEnded || localStorage.getItem(KEY) === session.value.token)
      localStorage.removeItem(KEY);
  });
  session.set({ token: null, whyEnded });
}
