// Where the console is: #/PAGE?PARAMETERS, which can be bookmarked.
import { type Query, queryText } from "../api/client";
import { signIn } from "../api/session";
import { Store, useStore } from "../api/store";

export interface Place {
  page: string;
  query: Partial<Record<string, string>>;
}

const place = new Store<Place>({ page: "", query: {} });

export const usePlace = () => useStore(place);

export function linkTo(page: string, query: Query = {}) {
  // A fragment may hold these, and topics are easier to read with them.
  const text = queryText(query).replaceAll("%2F", "/");
  return `#/${page}${text && "?"}${text}`;
}

/** To the present page, with some parameters changed. Null takes one away. */
export const linkHere = (changed: Query) =>
  linkTo(place.value.page, { ...place.value.query, ...changed });

function read() {
  if (location.hash.startsWith("#token=")) {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    // Before anything else, so that it is in neither the address bar nor the tab's history.
    history.replaceState(null, "", linkTo("overview"));
    if (token) signIn(token);
  }
  const [, page, query] = /^#\/([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  place.set({ page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) });
}

export function go(link: string) {
  history.pushState(null, "", link);
  read();
}

/** As `go(linkHere(changed))`, but Back does not undo it. For what changes with each keystroke. */
export function amend(changed: Query) {
  history.replaceState(null, "", linkHere(changed));
  read();
}

export function followLocation() {
  addEventListener("hashchange", read);
  read();
}
