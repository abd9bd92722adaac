// A link, as the API gives it.

export interface Filters {
  allow: string[];
  deny: string[];
}

export interface LinkStatus {
  state: "up" | "down" | "standby";
  since: string | null;
  error: string | null;
  connects: number;
  wanted: number;
  sent: number;
  received: number;
  duplicates: number;
  spooled: number;
  spooled_bytes: number;
  dropped: Record<string, number>;
}

interface Common {
  name: string;
  mode: "mesh" | "bridge";
  username: string | null;
  status: LinkStatus;
}

export interface DialledLink extends Common {
  direction: "dialled";
  url: string;
  has_password: boolean;
  ca: string | null;
  mqtt_version: string;
  export: Filters;
  import: Filters;
  spool_size: number;
  warning?: string;
}

export type Link = DialledLink | (Common & { direction: "accepted" });
