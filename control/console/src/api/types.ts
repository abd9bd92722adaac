// The types of the API's bodies, which scripts/console-types generates from /v1/openapi.json, and a
// few that derive from them.
import type * as api from "../../generated/api";

export type * from "../../generated/api";

type UserList = api.paths["/v1/users"]["get"]["responses"][200]["content"]["application/json"];
/** Every list has the same form. */
export type List<T> = Omit<UserList, "items"> & { items: T[] };

/** One schema serves both requests and answers, and only an answer always has the name. */
export type NamedProfile = api.Profile & Required<Pick<api.Profile, "name">>;

export type Payload = Partial<Pick<api.Excerpt, "payload" | "payload_base64" | "payload_bytes">>;
/** A message that is retained, stored, watched or previewed. */
export type AnyMessage = api.Message & Partial<Pick<api.Excerpt, "time" | "payload_bytes">>;
