// Live messages, through /v1/watches.
import { find, request } from "./client";
import type { Watch as OpenedWatch, Watched } from "./types";

export class Watch {
  private id?: string;
  private hasEnded = false;

  constructor(private readonly filter: string) {}

  /** What came since the last call. The first call begins the watch, and so gives nothing. */
  async take(): Promise<Watched & { hasLapsed: boolean }> {
    const hadBegun = this.id !== undefined;
    const taken = hadBegun ? await find<Watched>(`watches/${this.id}`) : null;
    if (taken) return { ...taken, hasLapsed: false };
    const body = { filter: this.filter };
    this.id = (await request<OpenedWatch>("POST", "watches", { body })).id;
    if (this.hasEnded) this.end();
    return { messages: [], missed: 0, hasLapsed: hadBegun };
  }

  end() {
    this.hasEnded = true;
    if (this.id === undefined) return;
    // If this fails, the broker ends it by itself.
    request("DELETE", `watches/${this.id}`, { keepalive: true }).catch(() => undefined);
    this.id = undefined;
  }
}

/** The smart filter that matches only this topic. */
export const filterOf = (topic: string) =>
  topic.replace(/[\\*>]|^!|^\$(?=smart\/|share\/)/g, "\\$&");
