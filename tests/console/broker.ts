// A real broker on ports of the kernel's choice. SWITCHYARD names the binary.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { connectAsync, type IClientOptions, type MqttClient } from "mqtt";

const PROGRAM = process.env.SWITCHYARD ?? join(__dirname, "../../build/switchyard");

export class Broker {
  log = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "switchyard-console-"));
  private readonly clients: MqttClient[] = [];
  private process?: ChildProcess;
  private listener = "127.0.0.1:0";
  private admin = "127.0.0.1:0";

  get origin() {
    return `http://${this.admin}`;
  }

  get token() {
    return readFileSync(join(this.folder, "admin.token"), "utf8").trim();
  }

  async start(...more: string[]) {
    const flags = ["--listen", this.listener, "--admin", this.admin, "--data-dir", this.folder];
    const child = spawn(PROGRAM, ["serve", "--shards", "2", ...flags, ...more]);
    this.process = child;
    await new Promise<void>((resolve, reject) => {
      child.on("error", reject);
      child.on("close", () => reject(new Error(`The broker ended:\n${this.log}`)));
      child.stderr.on("data", (text: Buffer) => {
        this.log += text.toString();
        if (this.log.includes(" info ready")) resolve();
      });
    });
    this.listener = / info MQTT.* (\S+:\d+)$/m.exec(this.log)?.[1] ?? "";
    this.admin = /admin on http:\/\/(\S+)/.exec(this.log)?.[1] ?? "";
  }

  async stop() {
    for (const client of this.clients) client.end(true);
    if (this.process?.kill()) await once(this.process, "close");
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A request that must succeed. The route is relative to /v1. */
  async api<T = unknown>(method: string, route: string, body?: unknown) {
    const response = await fetch(`${this.origin}/v1/${route}`, {
      method,
      headers: { Authorization: `Bearer ${this.token}` },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route}: ${text}`);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  async items<T = unknown>(route: string) {
    return (await this.api<{ items: T[] }>("GET", route)).items;
  }

  /** An MQTT 5 client, which does not come back once it is disconnected. */
  async connect(clientId: string, options: IClientOptions = {}) {
    const all = { clientId, protocolVersion: 5, reconnectPeriod: 0, ...options } as const;
    const client = await connectAsync(`mqtt://${this.listener}`, all, false);
    this.clients.push(client);
    return client;
  }
}

/** Subscribes, and gives a list that grows by "TOPIC PAYLOAD" with each message. */
export async function inboxOf(client: MqttClient, filter: string) {
  const inbox: string[] = [];
  client.on("message", (topic, payload) => inbox.push(`${topic} ${payload.toString()}`));
  await client.subscribeAsync(filter, { qos: 1 });
  return inbox;
}
