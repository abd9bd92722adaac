// What the console reads of the API's bodies. /v1/openapi.json has the whole of each.

export interface List<T> {
  items: T[];
  next: string | null;
}

export type Counts = Record<string, number>;

export interface Shard {
  shard: number;
  cpu_seconds: number;
  busy_seconds: number;
  clients: number;
  memory_bytes: number;
  messages_received: number;
  messages_sent: number;
}

export interface Status {
  version: string;
  io: string;
  uptime_seconds: number;
  token: Pick<Token, "name" | "role">;
  storage: { health: "ok" | "disk_full" | "disk_failed"; stream_bytes: number };
  totals: Record<
    | "clients"
    | "sessions"
    | "subscriptions"
    | "retained"
    | "messages_received"
    | "messages_sent"
    | "received_bytes"
    | "sent_bytes",
    number
  >;
  drops: Counts;
  latency: { bounds_seconds: number[]; turn: number[]; commit: number[] };
  shards: Shard[];
}

export interface Payload {
  payload?: string;
  payload_base64?: string;
  /** Of the whole, where only its start is given. */
  payload_bytes?: number;
}

export interface Message extends Payload {
  topic: string;
  qos: number;
  retain: boolean;
  time?: string;
  properties?: Record<string, string | number | string[][]>;
}

export interface TopicNode {
  level: string;
  topic: string;
  has_children: boolean;
  rate: number | null;
  retained: boolean;
  last: (Payload & { time: string | null }) | null;
}

export interface Watched {
  messages: Message[];
  missed: number;
}

export interface Client {
  id: string;
  username: string | null;
  profile: string;
  shard: number;
  connected: boolean;
  has_session: boolean;
  address: string | null;
  protocol: string | null;
  keep_alive: string | null;
  session_expiry: string | null;
  subscriptions: number;
  queued_messages: number;
  queued_bytes: number;
  dropped: number;
  last_disconnect: string | null;
}

export interface Subscription {
  client_id: string;
  filter: string;
  qos: number;
}

export interface Partition {
  partition: number;
  shard: number;
  first_offset: number;
  next_offset: number;
  bytes: number;
  /** These only in a cluster. */
  leader?: string | null;
  replicas?: string[];
  in_sync?: string[];
}

export interface Stream {
  namespace: string;
  name: string;
  topics: string[];
  partitions: number;
  routing: string;
  key: string | null;
  retention: { max_age?: string | null; max_bytes?: number | null };
  stored_messages: number;
  stored_bytes: number;
  subscription_count: number;
  partition_status: Partition[];
}

export interface StoredMessage extends Message {
  partition: number;
  offset: number;
  time: string;
  key?: string | null;
  key_base64?: string;
  attempts?: number;
  reason?: string;
}

export interface NamedSubscription {
  name: string;
  type: string;
  topics: string[];
  filter: string | null;
  ack_deadline: string;
  retry: { min: string; max: string };
  dead_letter: { topic: string; max_attempts: number } | null;
  backlog: number;
  oldest_unacknowledged_age: string | null;
  consumers: number;
  dead: number;
  acknowledged: number;
  redeliveries: number;
  lost: number;
}

export interface View {
  name: string;
  spec: string;
  within: string | null;
  rank: number;
  sources: number;
  published: number;
  removed: number;
  topics: number;
  waiting: number;
  skipped: Counts;
  warning?: string;
}

export interface Preview {
  selected: boolean;
  skipped: Counts;
  truncated: boolean;
  items: Message[];
  warning?: string;
}

export interface User {
  name: string;
  profile: string;
  attributes: Record<string, string>;
  has_password: boolean;
}

export interface TopicRules {
  allow?: string[];
  deny?: string[];
  otherwise?: TopicRules;
}

export interface Profile {
  name: string;
  publish?: TopicRules;
  subscribe?: TopicRules;
}

export interface Token {
  name: string;
  role: "admin" | "read";
  created: string;
}

export interface Explanation {
  allowed: boolean;
  profile: string;
  rule: string | null;
  reason: string;
}

export interface AuditEntry {
  kind: "change" | "denial";
  time: string;
  actor?: string;
  client_id?: string;
  username?: string | null;
  action: string;
  subject: string;
  detail: string;
}

export type Enforcement = "off" | "warn" | "reject";

export interface ValueSpace {
  enum?: string[];
  pattern?: string;
  type?: string;
  null?: string;
}

export interface EventVersion {
  name: string;
  version: string | null;
  template: string;
  enforce: Enforcement;
  rate: number | null;
  subscribers: number;
}

export interface CatalogEvent {
  name: string;
  template: string;
  version: string | null;
  description?: string | null;
  owner?: string | null;
  levels?: Record<string, ValueSpace>;
  schema?: unknown;
  enforce: Enforcement;
  subscribers: number;
  traffic: {
    rate: number | null;
    checked: number;
    bad_topics: number;
    bad_payloads: number;
    rejected: number;
  };
  versions?: EventVersion[];
}

export interface Violation extends Payload {
  time: string;
  event: string;
  part: "topic" | "payload";
  rejected: boolean;
  client_id: string | null;
  topic: string;
  detail: string;
}

export interface Finding {
  topic: string;
  rule: string;
  level: string;
  message: string;
  fix: string;
  corrected: string | null;
}

export interface Discovered {
  template: string;
  filter: string;
  rate: number;
  topics: number;
  examples: string[];
  variables: { name: string; values: number; examples: string[] }[];
  findings: Finding[];
  event: string | null;
  is_reference: boolean;
  obstacle: string | null;
  suggested_name: string | null;
}
