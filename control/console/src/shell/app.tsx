// The frame around the pages: navigation, who is signed in, and the broker's health.
import { useEffect, useErrorBoundary, useLayoutEffect } from "preact/hooks";

import { asProblem } from "../api/client";
import { session, signOut } from "../api/session";
import { broker, followStatus } from "../api/status";
import { useStore } from "../api/store";
import { closeDialog, Overlays } from "../parts/dialog";
import { Button } from "../parts/form";
import { moment } from "../parts/format";
import { Icon } from "../parts/icon";
import { linkTo, usePlace } from "../parts/location";
import { Empty } from "../parts/states";
import { Badge, Name } from "../parts/text";
import { theme, toggleTheme } from "../parts/theme";
import { focusPage, followKeys, showKeys } from "./keys";
import { PAGES } from "./pages";
import { SignIn } from "./sign_in";

const DISK_FAULTS = {
  disk_full: "The disk is full. Messages that must be stored are refused until there is room.",
  disk_failed: "The disk has failed. Messages that must be stored are refused. See the log.",
};

function Banner() {
  const { readings, problem } = useStore(broker);
  const last = readings.at(-1);
  const health = last?.status.storage.health ?? "ok";
  if (!problem && health === "ok") return null;
  return (
    <div class="banner" role="alert">
      {problem
        ? `${problem.message} The console keeps trying.` +
          (last ? ` What you see is from ${moment(new Date(last.time * 1000))}.` : "")
        : health !== "ok" && DISK_FAULTS[health]}
    </div>
  );
}

function Identity() {
  const { readings, problem } = useStore(broker);
  const token = readings.at(-1)?.status.token;
  return (
    <div class="identity">
      <span class={problem ? "dot bad" : token ? "dot good" : "dot"} />
      {token && <Name text={token.name} />}
      {token?.role === "read" && <Badge>read only</Badge>}
    </div>
  );
}

function Rail({ page }: { page: string }) {
  const other = useStore(theme) === "dark" ? "Light" : "Dark";
  return (
    <div class="rail">
      <div class="brand">
        <Icon name="logo" /> <span>Switchyard</span>
      </div>
      <nav aria-label="Pages">
        {PAGES.map(({ id, title }, at) => (
          <a key={id} href={linkTo(id)} aria-current={id === page && "page"} data-key={at + 1}>
            <Icon name={id} /> <span>{title}</span> <kbd aria-hidden="true">{at + 1}</kbd>
          </a>
        ))}
      </nav>
      <button type="button" onClick={toggleTheme} data-key="t">
        <Icon name="theme" /> <span>{other} theme</span>
      </button>
      <button type="button" onClick={showKeys} data-key="?">
        <Icon name="keys" /> <span>Keyboard</span>
      </button>
      <Button onClick={() => signOut()}>
        <Icon name="leave" /> <span>Sign out</span>
      </Button>
      <Identity />
    </div>
  );
}

function Content({ page }: { page: string }) {
  const [failure] = useErrorBoundary(console.error) as [unknown, unknown];
  const found = PAGES.find(({ id }) => id === page);
  useLayoutEffect(() => {
    document.title = `${found?.title ?? "Not found"} · Switchyard`;
    closeDialog();
    focusPage();
  }, [found]);
  if (failure) {
    return (
      <Empty title="The console could not show this page">
        {asProblem(failure).message}. If the broker has been upgraded, reload.
      </Empty>
    );
  }
  if (found) return <found.Content />;
  return (
    <Empty title="There is no such page">
      <a href={linkTo("overview")}>Go to the overview</a>
    </Empty>
  );
}

function Console() {
  const { page } = usePlace();
  useEffect(followStatus, []);
  useLayoutEffect(followKeys, []);
  return (
    <div class="console">
      <Rail page={page} />
      <main tabIndex={-1}>
        <Banner />
        <Content key={page} page={page} />
      </main>
      <Overlays />
    </div>
  );
}

export function App() {
  const { token, whyEnded } = useStore(session);
  return token === null ? <SignIn whyEnded={whyEnded} /> : <Console key={token} />;
}
