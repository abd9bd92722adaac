// Each test has a broker of its own, and fails if its page throws or asks for another origin.
import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { Broker } from "./broker";

interface Fixtures {
  broker: Broker;
  /** Signs in with the admin token, and goes to a place such as "access?tab=audit". */
  visit: (place: string) => Promise<void>;
}

/** Chromium reports each refusal of the API in this way, and the tests provoke some. */
const FAILED_REQUEST = "Failed to load resource";

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads what a fixture needs from it.
  broker: async ({}, use, info) => {
    const broker = new Broker();
    try {
      await broker.start();
      await use(broker);
    } finally {
      await broker.stop();
    }
    if (info.status !== info.expectedStatus) console.log(broker.log);
  },

  page: async ({ page, broker }, use) => {
    const origins = new Set<string>();
    const errors: string[] = [];
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    page.on("pageerror", (error) => errors.push(error.message));
    // What the content security policy blocks is never requested, and shows only here.
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith(FAILED_REQUEST))
        errors.push(message.text());
    });
    await use(page);
    expect([...origins]).toEqual([broker.origin]);
    expect(errors).toEqual([]);
  },

  visit: async ({ page, broker }, use) => {
    await use(async (place) => {
      if (page.url() === "about:blank") await page.goto(`${broker.origin}/#token=${broker.token}`);
      await page.goto(`${broker.origin}/#/${place}`);
    });
  },
});

type Scope = Page | Locator;

export const button = (scope: Scope, name: string) =>
  scope.getByRole("button", { name, exact: true });

export const field = (scope: Scope, label: string) =>
  scope.getByLabel(label, { exact: true }).and(scope.locator("input, select, textarea"));

export const card = (scope: Scope, name: string) =>
  scope.getByRole("region", { name, exact: true });

/** Those of a table's body. */
export const rows = (scope: Scope, name: string) =>
  scope.getByRole("table", { name, exact: true }).locator("tbody tr");

/** The value that a list of facts or figures gives for a name. */
export const fact = (scope: Scope, name: string) => scope.locator(`dt:text-is("${name}") + dd`);

/** The cell of a row that is under a title. */
export const cell = (row: Locator, title: string) =>
  row.locator(
    `xpath=td[count(ancestor::table//th[.="${title}"]/preceding-sibling::th) + 1]` +
      `[ancestor::table//th[.="${title}"]]`,
  );

/** Presses the button that does what the open dialog asks, and waits for the dialog to close. */
export async function confirm(page: Page, verb: string) {
  await button(page.getByRole("dialog"), verb).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}
