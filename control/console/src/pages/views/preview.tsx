// What a specification makes of a message, asked again whenever either changes.
import type { Problem } from "../../api/client";
import { useAnswer, useSettled } from "../../api/poll";
import type { Preview } from "../../api/types";
import { trimFilter } from "../../parts/filters";
import { count, plural, words } from "../../parts/format";
import { Card } from "../../parts/layout";
import { PayloadLine, showMessage } from "../../parts/payload";
import { SKIPS } from "../../parts/reasons";
import { Empty, Failure, Note } from "../../parts/states";
import { Table } from "../../parts/table";

const MOST_SHOWN = 100;

export interface Draft {
  spec: string;
  within: string;
  topic: string;
  payload: string;
}

export function Skips({ of }: { of: Preview["skipped"] }) {
  return (
    <Table
      label="Skipped"
      rows={Object.entries(of)}
      columns={[
        { title: "Skipped", cell: ([reason]) => words(reason) },
        { title: "Meaning", kind: "prose", cell: ([reason]) => SKIPS[reason] },
        { title: "Times", kind: "number", cell: ([, times]) => count(times) },
      ]}
    />
  );
}

/** The text with a mark at the column, which counts bytes from 1. */
function Mistake({ text, column }: { text: string; column: number }) {
  const before = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, column - 1));
  const [, wrong = "", after] = /^(\w+|\S?)(.*)/su.exec(text.slice(before.length)) ?? [];
  return (
    <pre class="code">
      {before}
      <mark>{wrong || " "}</mark>
      {after}
    </pre>
  );
}

function Refused({ problem, draft }: { problem: Problem; draft: Draft }) {
  const { field, column } = problem;
  return (
    <div class="padded">
      <Failure problem={problem} />
      {column !== undefined && (field === "spec" || field === "within") && (
        <Mistake text={field === "spec" ? draft.spec : trimFilter(draft.within)} column={column} />
      )}
    </div>
  );
}

function Result({ preview, hasSample }: { preview: Preview; hasSample: boolean }) {
  const { selected, items, warning } = preview;
  return (
    <>
      {warning && <Note tone="warn">Take care: {warning}.</Note>}
      {!hasSample ? (
        <Empty title="The specification is valid">Give a message to see what it becomes.</Empty>
      ) : !selected ? (
        <Empty title="The selector does not select this topic" />
      ) : (
        <>
          <Table
            label="Reference messages"
            rows={items.slice(0, MOST_SHOWN)}
            onOpen={(message) => showMessage(message)}
            columns={[
              { title: "Topic", kind: "prose", name: ({ topic }) => topic },
              { title: "Payload", kind: "wide", cell: (message) => <PayloadLine of={message} /> },
            ]}
            empty={<Empty title="This message gives no topic" />}
          />
          <Skips of={preview.skipped} />
        </>
      )}
    </>
  );
}

export function PreviewCard({ draft: typed }: { draft: Draft }) {
  const draft = useSettled(typed, 150);
  const { spec, within, topic, payload } = draft;
  // Without a sample, any topic serves to have the specification checked.
  const body = { spec, within: trimFilter(within) || null, topic: topic || "-", payload };
  const { data, problem, isStale } = useAnswer<Preview>("views:preview", spec.trim() ? body : null);
  const made = !problem && data?.selected && topic ? data.items.length : 0;
  const summary = made > 0 && (
    <span class="faint">
      {data?.truncated && "More than "}
      {plural(made, "topic")}
      {made > MOST_SHOWN && `, of which the first ${MOST_SHOWN}`}
    </span>
  );
  return (
    <Card title="Preview" actions={summary} isFlush>
      <div class="preview" aria-busy={isStale}>
        {problem ? (
          <Refused problem={problem} draft={draft} />
        ) : data ? (
          <Result preview={data} hasSample={topic !== ""} />
        ) : (
          <Empty title="Type a specification">
            What it makes of the message shows here. Nothing is saved or published.
          </Empty>
        )}
      </div>
    </Card>
  );
}
