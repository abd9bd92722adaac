// The Streams page.
import { expect } from "@playwright/test";

import { inboxOf } from "./broker";
import { button, cell, confirm, field, rows, test } from "./fixtures";

const STREAM = "streams/shop/orders";

test("Streams shows partitions and lag, browses, and seeks", async ({ page, broker, visit }) => {
  await broker.api("PUT", STREAM, { topics: ["order"], partitions: 2, key: "same" });
  await broker.api("PUT", `${STREAM}/subscriptions/archive`, {});
  const orders = ["tea", "jam", "oil"];
  await broker.api(
    "POST",
    "publish",
    orders.map((payload) => ({ topic: "order", payload })),
  );
  await visit("streams");
  await expect(page.getByRole("group", { name: /^Shard/ })).toHaveCount(2);
  await page.getByRole("button", { name: /^Partition \d: 3 messages/ }).click();
  await expect(cell(rows(page, "Messages"), "Payload")).toHaveText(orders);
  await field(page, "From offset").fill("2");
  await expect(cell(rows(page, "Messages"), "Payload")).toHaveText(["oil"]);

  const archive = rows(page, "Subscriptions");
  await expect(cell(archive, "Lag")).toHaveText("3");
  await archive.click();
  await button(page, "Seek").click();
  await field(page, "Move to").selectOption("latest");
  await confirm(page, "Seek");
  await expect(cell(archive, "Lag")).toHaveText("0");
});

test("Streams redrives a dead letter", async ({ page, broker, visit }) => {
  const billing = `${STREAM}/subscriptions/billing`;
  await broker.api("PUT", STREAM, { topics: ["order"] });
  await broker.api("PUT", billing, { dead_letter: { topic: "dead", max_attempts: 1 } });
  const refuser = await broker.connect("refuser", {
    customHandleAcks: (_topic, _payload, _packet, answer: (code: number) => void) => answer(0x80),
  });
  await refuser.subscribeAsync("$sub/shop/orders/billing", { qos: 1 });
  await broker.api("POST", "publish", { topic: "order", payload: "tea" });
  await expect.poll(() => broker.api("GET", billing)).toMatchObject({ dead: 1 });
  await refuser.endAsync();
  const inbox = await inboxOf(await broker.connect("mended"), "$sub/shop/orders/billing");

  await visit("streams?stream=shop/orders&sub=billing");
  await expect(cell(rows(page, "Dead letters"), "Reason")).toHaveText(["refused"]);
  await button(page, "Redrive").click();
  await confirm(page, "Redrive");
  await expect.poll(() => inbox).toEqual(["order tea"]);
});
