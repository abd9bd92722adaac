// The frames that pages are made of.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";

import { Icon } from "./icon";
import { linkTo, usePlace } from "./location";

interface Framed {
  title: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, note, actions, children }: Framed & { note?: ComponentChildren }) {
  return (
    <>
      <header class="page-head">
        <h1>{title}</h1>
        {note}
        <div class="actions">{actions}</div>
      </header>
      <div class="page-body">{children}</div>
    </>
  );
}

export function Card({ title, actions, children, isFlush }: Framed & { isFlush?: boolean }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      <div class={isFlush ? "flush" : "padded"}>{children}</div>
    </section>
  );
}

/** The details of a list's chosen row. Escape follows its `closed` link. */
export function Panel({ title, actions, children, closed }: Framed & { closed: string }) {
  const id = useId();
  const frame = useRef<HTMLElement>(null);
  // In a narrow window it is below the list.
  useEffect(() => frame.current?.scrollIntoView({ block: "nearest" }), []);
  return (
    <aside class="card panel" aria-labelledby={id} ref={frame}>
      <header>
        <h2 id={id}>{title}</h2>
        <a class="button quiet" href={closed} aria-label="Close" data-key="Escape">
          <Icon name="close" />
        </a>
      </header>
      <div class="padded">
        {actions && <div class="row">{actions}</div>}
        {children}
      </div>
    </aside>
  );
}

/** A heading within a card, and what it heads. */
export function Part({ title, actions, children }: Framed) {
  const id = useId();
  return (
    <section class="part" aria-labelledby={id}>
      <header>
        <h3 id={id}>{title}</h3>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

interface FactsProps {
  /** A fact whose value is undefined or false is left out. */
  of: Record<string, ComponentChildren>;
  /** Figures are large, and stand in a row. */
  look?: "facts" | "figures";
}

export function Facts({ of, look = "facts" }: FactsProps) {
  const facts = Object.entries(of).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class={look}>
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Tab {
  id: string;
  title: string;
  Content: () => preact.JSX.Element;
}

/** A page of several parts, of which ?tab= chooses one. */
export function TabbedPage({ title, tabs }: { title: string; tabs: [Tab, ...Tab[]] }) {
  const { page, query } = usePlace();
  const chosen = tabs.find((tab) => tab.id === query.tab) ?? tabs[0];
  const links = tabs.map((tab) => (
    <a key={tab.id} href={linkTo(page, { tab: tab.id })} aria-current={tab === chosen}>
      {tab.title}
    </a>
  ));
  return (
    <Page
      title={title}
      note={
        <nav class="tabs" aria-label={title}>
          {links}
        </nav>
      }
    >
      <chosen.Content />
    </Page>
  );
}
