// The console's tests run in Debian's Chromium, so Playwright downloads no browser.
import { defineConfig } from "@playwright/test";

export default defineConfig({
  outputDir: process.env.SWITCHYARD_RESULTS ?? "../../build/console-results",
  reporter: "list",
  forbidOnly: true,
  // A test mostly waits for the page's next reading.
  workers: 2,
  fullyParallel: true,
  // These only end a test that has failed. None passes by being quick.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: "/usr/bin/chromium",
      // Neither a faulty page nor the browser itself can then reach another host.
      args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
    },
  },
});
