// Tables. One whose rows can be opened is a single tab stop, and the arrow keys move within it.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import type { Paged } from "../api/poll";
import { Button } from "./form";
import { Loaded } from "./states";
import { Count, Name, type Tone } from "./text";

/** Its cells are anything, or a `Name`, or a `Count`, which is of the kind "number". */
export type Column<Row> = {
  title: string;
  /** All but numbers share the spare room. Too long, wide loses its end and a topic its start. */
  kind?: "number" | "wide" | "topic" | "prose";
} & (
  | { cell: (row: Row) => ComponentChildren }
  | { name: (row: Row) => string | null | undefined }
  | { count: (row: Row) => number; tone?: Tone }
);

function withCell<Row>(column: Column<Row>) {
  if ("cell" in column) return column;
  if ("name" in column) return { ...column, cell: (row: Row) => <Name text={column.name(row)} /> };
  const cell = (row: Row) => <Count of={column.count(row)} tone={column.tone} />;
  return { ...column, kind: "number", cell };
}

interface Shape<Row> {
  label: string;
  /** False stands for one that is left out. */
  columns: (Column<Row> | false)[];
  keyOf?: (row: Row) => string;
  link?: (row: Row) => string;
  onOpen?: (row: Row) => void;
  chosen?: string;
  empty?: ComponentChildren;
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }) {
  const openers = [...event.currentTarget.querySelectorAll<HTMLElement>(".opener")];
  const at = openers.indexOf(event.target as HTMLElement);
  const targets: Partial<Record<string, number>> = {
    ArrowDown: at + 1,
    ArrowUp: at - 1,
    Home: 0,
    End: openers.length - 1,
  };
  const to = targets[event.key];
  if (at < 0 || to === undefined) return;
  event.preventDefault();
  openers[to]?.focus();
}

function openRow(event: MouseEvent & { currentTarget: HTMLElement }) {
  // Neither a control's own click nor the end of a drag over text.
  if ((event.target as HTMLElement).closest("a, button") || getSelection()?.toString()) return;
  const opener = event.currentTarget.querySelector<HTMLElement>(".opener");
  opener?.focus();
  opener?.click();
}

export function Table<Row>({ rows, ...shape }: Shape<Row> & { rows: Row[] }) {
  const { link, onOpen, chosen } = shape;
  const [focused, setFocused] = useState<string>();
  if (rows.length === 0) return <>{shape.empty}</>;
  const columns = shape.columns.filter((column) => column !== false).map(withCell);
  const sharers = columns.filter(({ kind }) => kind && kind !== "number").length;
  const keys = rows.map((row, at) => shape.keyOf?.(row) ?? String(at));
  const stop = [focused, chosen].find((key) => key !== undefined && keys.includes(key)) ?? keys[0];

  function opener(row: Row, key: string | undefined, content: ComponentChildren) {
    const common = {
      class: "opener",
      tabIndex: key === stop ? 0 : -1,
      onFocus: () => setFocused(key),
      children: content,
    };
    if (link) return <a href={link(row)} aria-current={key === chosen} {...common} />;
    return onOpen ? <button type="button" onClick={() => onOpen(row)} {...common} /> : content;
  }

  return (
    <div class="table" style={{ "--share": `${100 / Math.max(sharers, 1)}%` }}>
      <table aria-label={shape.label} class={link || onOpen ? "opens" : undefined}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody onKeyDown={moveFocus}>
          {rows.map((row, at) => (
            <tr key={keys[at]} class={keys[at] === chosen ? "chosen" : undefined} onClick={openRow}>
              {columns.map(({ title, cell, kind }, index) => (
                <td key={title} class={kind}>
                  {index === 0 ? opener(row, keys[at], cell(row)) : cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function PagedTable<Row>({ pages, ...shape }: Shape<Row> & { pages: Paged<Row> }) {
  return (
    <div class="paged" aria-busy={pages.isStale}>
      <Loaded from={pages}>
        {({ items }) => <Table key={pages.number} rows={items} {...shape} />}
      </Loaded>
      {(pages.previous ?? pages.next) && (
        <nav class="pager" aria-label={`Pages of ${shape.label}`}>
          <span class="faint">Page {pages.number}</span>
          <Button onClick={pages.previous}>Previous</Button>
          <Button onClick={pages.next}>Next</Button>
        </nav>
      )}
    </div>
  );
}
