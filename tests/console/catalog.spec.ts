// The Catalog page.
import { expect } from "@playwright/test";

import { button, cell, confirm, field, rows, test } from "./fixtures";

test("Catalog adopts a live template, which then refuses a message", async ({
  page,
  broker,
  visit,
}) => {
  const berths = Array.from({ length: 40 }, (_, berth) => `port/ship/docked/v1/${berth}`);
  const ship = await broker.connect("ship");
  for (const topic of berths) await ship.publishAsync(topic, "{}", { qos: 1 });
  await visit("catalog?tab=discovery");
  await rows(page, "Templates").click();
  await button(page, "Adopt").click();
  await field(page, "Name").fill("docked");
  await field(page, "Template").fill("port/ship/docked/v1/{berth}");
  await field(page, "Enforce").selectOption("reject");
  await confirm(page, "Adopt");
  await expect(cell(rows(page, "Templates"), "Event")).toHaveText(["docked"]);

  await expect(ship.publishAsync("port/ship/docked/v1/quay", "{}", { qos: 1 })).rejects.toThrow();
  await page.getByRole("link", { name: "Violations" }).click();
  await expect(cell(rows(page, "Violations"), "What is wrong")).toHaveText([/berth/]);
});

test("Catalog stops a breaking change, makes it a version, and lints", async ({
  page,
  broker,
  visit,
}) => {
  const schema = { type: "object", required: ["draught"] };
  await broker.api("PUT", "events/docked", { template: "prod/port/ship/docked/v1/{id}", schema });
  await visit("catalog?name=docked");
  await button(page, "Edit").click();
  await field(page, "JSON Schema").fill('{"type": "text"}');
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("a type is");
  await expect(field(page, "Save it although it breaks consumers")).toBeHidden();
  await field(page, "JSON Schema").fill('{"type": "object"}');
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("draught");
  await expect(field(page, "Save it although it breaks consumers")).toBeVisible();
  await page.keyboard.press("Escape");

  await button(page, "New version").click();
  await field(page, "JSON Schema").fill('{"type": "object"}');
  await confirm(page, "Save");
  await expect(cell(rows(page, "Versions"), "Version")).toHaveText(["v1", "v2"]);
  expect(await broker.items("events")).toMatchObject([
    { name: "docked", schema },
    { name: "docked-v2", template: "prod/port/ship/docked/v2/{id}" },
  ]);

  await page.getByRole("link", { name: "Lint" }).click();
  await button(page, "Use the catalog's").click();
  await expect(page.getByRole("listitem").filter({ hasText: "environment-name" })).toHaveCount(2);
});
