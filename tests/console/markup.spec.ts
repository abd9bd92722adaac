// What a client chooses is shown as text, wherever it appears.
import { expect } from "@playwright/test";

import { card, cell, fact, rows, test } from "./fixtures";

// As markup none of these has any text, so finding the text shows that it was not parsed.
const LEVEL = "<img src=topic>";
const TOPIC = `feed/${LEVEL}`;
const ID = "<img src=id>";
const PAYLOAD = "<img src=payload><script></script>";

test("a topic, a client id and a payload that hold HTML show as text", async ({
  page,
  broker,
  visit,
}) => {
  await broker.api("PUT", "streams/feed/all", { topics: ["feed/>"] });
  await broker.api("PUT", "events/feed", { template: "feed/{id}", schema: {}, enforce: "warn" });
  await broker.api("PUT", "profiles/anonymous", {
    publish: { allow: ["feed/>"] },
    subscribe: { allow: ["feed/>"] },
  });
  const client = await broker.connect(ID);
  await client.subscribeAsync(TOPIC);
  await visit("topics?watch=feed/>");
  await expect(card(page, "Subscribe").getByText("live")).toBeVisible();
  await client.publishAsync(TOPIC, PAYLOAD, { qos: 1, retain: true });
  await expect(client.publishAsync(LEVEL, "", { qos: 1 })).rejects.toThrow("authorized");

  const shows = async (table: string, texts: Record<string, string>) => {
    for (const [title, text] of Object.entries(texts))
      await expect(cell(rows(page, table), title)).toHaveText([text]);
    await expect(page.locator("body :is(img, script)")).toHaveCount(0);
  };
  await page.getByRole("treeitem", { name: "feed" }).click();
  await page.getByRole("treeitem", { name: LEVEL }).getByText(PAYLOAD).click();
  await expect(page.getByRole("group", { name: "Payload" })).toHaveText(PAYLOAD);
  await expect(fact(page, "Received by")).toHaveText(ID);
  await shows("Messages", { Topic: TOPIC, Payload: PAYLOAD });

  await page.getByRole("link", { name: ID }).click();
  await shows("Clients", { "Client id": ID });
  await shows("Subscriptions", { Filter: TOPIC });
  await visit("streams");
  await shows("Messages", { Topic: TOPIC, Payload: PAYLOAD });
  await visit("access?tab=explain");
  await shows("Recent refusals", { "Client id": ID, Subject: LEVEL });
  await visit("catalog?tab=violations");
  await rows(page, "Violations").click();
  await expect(page.getByRole("dialog").getByRole("group")).toHaveText(PAYLOAD);
  await shows("Violations", { "Client id": ID, Topic: TOPIC });
});
