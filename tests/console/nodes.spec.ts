// The page of nodes, on a real cluster of three.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { Broker } from "./broker";
import { test as alone, button, cell, confirm, rows } from "./fixtures";

async function freeUrl() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}

const test = alone.extend<{ flagsOf: (node: string) => string[] }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads what a fixture needs from it.
  flagsOf: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), "switchyard-etcd-"));
    const [url, peer, secret] = [await freeUrl(), await freeUrl(), join(folder, "secret")];
    writeFileSync(secret, "s".repeat(32));
    const urls = [
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peer}`,
    ];
    const etcd = spawn("etcd", [`--data-dir=${folder}/etcd`, ...urls], { stdio: "ignore" });
    try {
      await use((node) => [
        `--etcd=${url}`,
        `--node=${node}`,
        "--advertise=127.0.0.1:0",
        `--cluster-secret-file=${secret}`,
      ]);
    } finally {
      if (etcd.kill("SIGKILL")) await once(etcd, "close");
      rmSync(folder, { recursive: true, force: true });
    }
  },
  broker: async ({ flagsOf }, use) => {
    const broker = new Broker();
    try {
      await broker.start(...flagsOf("a"));
      await use(broker);
    } finally {
      await broker.stop();
    }
  },
});

alone("Nodes says that a broker stands alone", async ({ page, visit }) => {
  await visit("nodes");
  await expect(page.getByText("This broker stands alone")).toBeVisible();
});

test("Nodes drains a node, and removes it once it has stopped", async ({
  page,
  broker,
  flagsOf,
  visit,
}) => {
  const [second, third] = [new Broker(), new Broker()];
  const nodes = rows(page, "Nodes");
  try {
    await second.start(...flagsOf("b"));
    await broker.api("PUT", "streams/plant/flow", { partitions: 2, replicas: 2, min_in_sync: 1 });
    await visit("streams?name=plant/flow");
    await expect(page.getByRole("group", { name: "Node b, shard" })).toBeVisible();
    await visit("nodes");
    // The stream's two partitions, the 64 of the sessions, and the links' log.
    await expect(cell(nodes, "Leads")).toHaveText([/^3[34]$/, /^3[34]$/]);
    await button(nodes.nth(1), "Drain").click();
    await button(page.getByRole("dialog"), "Drain").click();
    await expect(page.getByRole("dialog")).toContainText("plant/flow");

    await third.start(...flagsOf("c"));
    await confirm(page, "Drain");
    await expect(cell(nodes, "State")).toHaveText(["up", "drained", "up"]);
    await expect(cell(nodes, "Replicas")).toHaveText(["67", "0", "67"]);
    await second.stop();
    await button(page, "Remove").click();
    await confirm(page, "Remove");
    await expect(nodes).toHaveCount(2);
  } finally {
    await Promise.all([second.stop(), third.stop()]);
  }
});
