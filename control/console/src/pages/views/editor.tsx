// The editor of one view, or of a new one.
import { useEffect, useState } from "preact/hooks";

import { asProblem, change, path, requireUnused } from "../../api/client";
import type { View } from "../../api/types";
import { DeleteButton } from "../../parts/deletion";
import { notify } from "../../parts/dialog";
import { trimFilter } from "../../parts/filters";
import { Button, Field, Form, type Values } from "../../parts/form";
import { count, plural } from "../../parts/format";
import { Card, Facts } from "../../parts/layout";
import { go, linkTo } from "../../parts/location";
import { Badge } from "../../parts/text";
import { type Draft, PreviewCard, Skips } from "./preview";
import { findSample } from "./sample";

const EXAMPLE: Draft = {
  spec: "map ?depot/ to load/<expand(/vans,/id)> as <value(/kg)>",
  within: "",
  topic: "depot/7",
  payload: '{"vans": [{"id": "v1", "kg": 40}, {"id": "v2", "kg": 0}]}',
};

/** What has been typed and not saved, by the view's name, so that leaving the page loses nothing. */
const drafts = new Map<string | undefined, Partial<Draft>>();

function Counters({ view }: { view: View }) {
  const facts = {
    "Messages selected": count(view.sources),
    Published: count(view.published),
    "Retained topics": `${count(view.topics)}, and ${count(view.removed)} removed`,
    "Held back now": count(view.waiting),
    Rank: view.rank,
  };
  return (
    <Card title="Since the start" isFlush>
      <div class="padded">
        <Facts of={facts} />
      </div>
      <Skips of={view.skipped} />
    </Card>
  );
}

export function Editor({ view }: { view?: View }) {
  const name = view?.name;
  const saved = view
    ? { spec: view.spec, within: view.within ?? "", topic: "", payload: "" }
    : EXAMPLE;
  const [typed, setTyped] = useState(drafts.get(name) ?? {});
  useEffect(() => void drafts.set(name, typed), [name, typed]);
  const edit = (changed: Partial<Draft>) => setTyped((old) => ({ ...old, ...changed }));
  const draft = { ...saved, ...typed };
  const isEdited = draft.spec !== saved.spec || trimFilter(draft.within) !== saved.within;
  const forgetEdits = () => setTyped({ topic: draft.topic, payload: draft.payload });

  // A saved view starts with a real message, if one can be found.
  const [search, setSearch] = useState(view && !draft.topic ? { spec: view.spec } : undefined);
  const [outcome, setOutcome] = useState("");
  useEffect(() => {
    if (!search) return;
    const ending = new AbortController();
    const conclude = (text: string) => ending.signal.aborted || setOutcome(text);
    setOutcome("Looking…");
    findSample(search.spec, ending.signal).then(
      (found) => {
        if (found && !ending.signal.aborted) edit({ topic: found.topic, payload: found.payload });
        conclude(found ? "" : "None was found");
      },
      (failure: unknown) => conclude(asProblem(failure).field ? "Fix the selector first" : ""),
    );
    return () => {
      ending.abort();
      setOutcome("");
    };
  }, [search]);
  const editSample = (changed: Partial<Draft>) => {
    setSearch(undefined);
    edit(changed);
  };

  async function save(values: Values) {
    const savedAs = name ?? values("name");
    const route = path`views/${savedAs}`;
    if (!view) await requireUnused(route);
    await change("PUT", route, { spec: draft.spec, within: trimFilter(draft.within) || null });
    notify(`Saved the view ${savedAs}`);
    if (view) return;
    drafts.delete(undefined);
    drafts.set(savedAs, { topic: draft.topic, payload: draft.payload });
    go(linkTo("views", { name: savedAs }));
  }

  const buttons = view && (
    <>
      <DeleteButton noun="view" name={view.name} route={path`views/${view.name}`}>
        It stops publishing, and {plural(view.topics, "retained reference topic")} will go.
      </DeleteButton>
      {isEdited && <Button onClick={forgetEdits}>Revert</Button>}
    </>
  );
  const finder = (
    <>
      <span class="faint">{outcome}</span>
      <Button onClick={() => setSearch({ spec: draft.spec })}>Use a real message</Button>
    </>
  );
  return (
    <div class="halves">
      <div class="stack">
        <Card
          title={name ?? "New view"}
          actions={view && isEdited && <Badge tone="warn">not saved</Badge>}
        >
          <Form onSubmit={save} verb="Save" needsAdmin buttons={buttons}>
            {!view && <Field label="Name" name="name" isRequired />}
            <Field
              label="Specification"
              name="spec"
              rows={5}
              value={draft.spec}
              onInput={(spec) => edit({ spec })}
              hint={
                <>
                  <code>map SELECTOR to TEMPLATE</code>, with <code>{"<path(1)>"}</code>,{" "}
                  <code>{"<scalar(/id)>"}</code> or <code>{"<expand(/items)>"}</code>. Then perhaps{" "}
                  <code>as</code>, <code>patch</code>, <code>insert</code>, <code>throttle</code> or{" "}
                  <code>delay</code>.
                </>
              }
              isRequired
            />
            <Field
              label="Within"
              name="within"
              value={draft.within}
              onInput={(within) => edit({ within })}
              hint="Optional: a filter that every reference topic must match"
            />
          </Form>
        </Card>
        <Card title="Message to try" actions={finder}>
          <Field label="Topic" value={draft.topic} onInput={(topic) => editSample({ topic })} />
          <Field
            label="Payload"
            rows={6}
            value={draft.payload}
            onInput={(payload) => editSample({ payload })}
          />
        </Card>
      </div>
      <div class="stack">
        <PreviewCard draft={draft} />
        {view && <Counters view={view} />}
      </div>
    </div>
  );
}
