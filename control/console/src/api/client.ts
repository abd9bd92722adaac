// Requests to the REST API. Every failure is a Problem.
import { parseJson } from "./json";
import { session, signOut } from "./session";
import { Store } from "./store";
import type { Problem as ProblemBody } from "./types";

const PATIENCE_MS = 20_000;
const UNREACHABLE = 0;

export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly field?: string,
    readonly column?: number,
    /** Where a new schema would break consumers. */
    readonly pointer?: string,
  ) {
    super(detail);
  }

  get isUnreachable() {
    return this.status === UNREACHABLE;
  }
}

export function asProblem(failure: unknown): Problem {
  if (failure instanceof Problem) return failure;
  return new Problem(500, failure instanceof Error ? failure.message : String(failure));
}

/** Counts the changes that this tab has made, so that what is on show can be read again. */
export const changes = new Store(0);

export type Query = Record<string, string | number | boolean | null | undefined>;

export function queryText(query: Query) {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query))
    if (value !== undefined && value !== null) parameters.set(name, String(value));
  return parameters.toString();
}

export function withQuery(route: string, query: Query) {
  const text = queryText(query);
  return text ? `${route}${route.includes("?") ? "&" : "?"}${text}` : route;
}

/** path`clients/${id}` percent-encodes the id. */
export function path(parts: TemplateStringsArray, ...names: string[]) {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

interface Options {
  body?: unknown;
  signal?: AbortSignal;
  token?: string;
  /** Lets it outlive the page. */
  keepalive?: boolean;
}

async function exchange(method: string, route: string, token: string, options: Options) {
  const ending = new AbortController();
  const end = () => ending.abort();
  // A change may take long, and giving up on it would not undo it.
  const timer = method === "GET" ? setTimeout(end, PATIENCE_MS) : undefined;
  options.signal?.addEventListener("abort", end);
  if (options.signal?.aborted) end();
  try {
    const response = await fetch(`v1/${route}`, {
      method,
      headers: { Authorization: `Bearer ${token}` },
      body: options.body === undefined ? undefined : JSON.stringify(options.body),
      signal: ending.signal,
      keepalive: options.keepalive,
    });
    return { response, text: await response.text() };
  } catch {
    throw new Problem(UNREACHABLE, "The broker does not answer.");
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener("abort", end);
  }
}

function problemOf(response: Response, text: string) {
  // Any other type is from a proxy in front.
  if (response.headers.get("Content-Type") !== "application/problem+json")
    return new Problem(response.status, `The answer was ${response.status} ${response.statusText}`);
  const body = JSON.parse(text) as ProblemBody;
  return new Problem(response.status, body.detail, body.field, body.column, body.pointer);
}

export async function request<T>(method: string, route: string, options: Options = {}) {
  // The browser would resolve these as folders, even if encoded, and so ask for something else.
  if (/\/\.\.?(\/|$)/.test(route.replace(/\?.*/, "")))
    throw new Problem(400, 'A browser cannot ask for the name "." or "..". Use the command line.');
  const token = options.token ?? session.value.token ?? "";
  // No header can hold other characters, and no token has them.
  const { response, text } = await exchange(method, route, token.replace(/[^!-~]/g, "?"), options);
  if (response.ok) return (text ? parseJson(text) : undefined) as T;
  if (response.status === 401 && token === session.value.token)
    signOut("The broker does not accept that token. It may have been revoked or replaced.");
  throw problemOf(response, text);
}

export function get<T>(route: string, signal?: AbortSignal) {
  return request<T>("GET", route, { signal });
}

/** For a request that alters the broker. */
export async function change<T>(method: "PUT" | "POST" | "DELETE", route: string, body?: unknown) {
  const answer = await request<T>(method, route, { body });
  changes.set(changes.value + 1);
  return answer;
}

/** Null in place of a 404. */
export async function find<T>(route: string, signal?: AbortSignal) {
  try {
    return await get<T>(route, signal);
  } catch (failure) {
    if (asProblem(failure).status === 404) return null;
    throw failure;
  }
}

/** PUT replaces silently, which is not what one who types a new name means. */
export async function requireUnused(route: string) {
  if (await find(route)) throw new Problem(409, "That name is taken.", "name");
}
