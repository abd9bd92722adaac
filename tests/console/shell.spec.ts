// What holds around every page: signing in, roles, the keyboard, themes and outages.
import { expect } from "@playwright/test";

import { button, field, test } from "./fixtures";

test("sign-in refuses a wrong token, takes a good one, and ends when that is revoked", async ({
  page,
  broker,
}) => {
  const { token } = await broker.api<{ token: string }>("PUT", "tokens/wall", { role: "read" });
  await page.goto(`${broker.origin}/#/access`);
  await field(page, "Token").fill("not-a-token");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("The broker does not know that token.");

  await field(page, "Token").fill(token);
  await page.keyboard.press("Enter");
  await expect(page.getByText("read only", { exact: true })).toBeVisible();
  await expect(button(page, "New user")).toBeDisabled();

  await broker.api("DELETE", "tokens/wall");
  await expect(page.getByText("It may have been revoked")).toBeVisible();
  await expect(field(page, "Token")).toBeVisible();
});

test("a link's token leaves the address, and lasts until signing out", async ({ page, broker }) => {
  await page.goto(`${broker.origin}/#token=${broker.token}`);
  await expect(page).toHaveURL(`${broker.origin}/#/overview`);
  await page.reload();
  await button(page, "Sign out").click();
  await page.reload();
  await expect(field(page, "Token")).toBeVisible();
});

test("keys reach each page of an empty broker, and an outage is reported", async ({
  page,
  broker,
  visit,
}) => {
  await visit("overview");
  const emptyStates = [
    "No message has been dropped",
    "No topics yet",
    "No clients yet",
    "No streams yet",
    "No views yet",
    "No users yet",
    "The catalog is empty",
  ];
  for (const [at, text] of emptyStates.entries()) {
    if (at > 0) await page.keyboard.press(String(at + 1));
    await expect(page.getByText(text)).toBeVisible();
  }
  await page.keyboard.press("/");
  await expect(field(page, "Search events")).toBeFocused();
  await page.keyboard.press("Escape");

  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
  await page.keyboard.press("t");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");

  await broker.stop();
  await expect(page.getByRole("alert")).toContainText("The broker does not answer.");
  await expect(page.getByText("The catalog is empty")).toBeVisible();
});
