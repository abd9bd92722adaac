// The live tree of topics. Its roles and keys are those of the ARIA tree view pattern.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { usePoll } from "../../api/poll";
import { rate } from "../../parts/format";
import { Icon } from "../../parts/icon";
import { PayloadLine } from "../../parts/payload";
import { Empty, Loaded } from "../../parts/states";
import { Name } from "../../parts/text";
import {
  ancestorsOf,
  keyOfTopic,
  type NodeRow,
  type Opened,
  readLevels,
  type Row,
  rowsOf,
  split,
  withClosed,
  withOpen,
} from "./levels";

const TYPING_PAUSE_MS = 700;

interface TreeProps {
  /** The tree starts at the topics of this one's level that begin as it does. */
  start: string;
  chosen: string | undefined;
  onChoose: (topic: string) => void;
}

function NodeCells({ row: { node }, onToggle }: { row: NodeRow; onToggle: () => void }) {
  function toggleOnly(event: MouseEvent) {
    event.stopPropagation();
    onToggle();
  }
  return (
    <>
      <span class="level">
        <span class="twisty" onClick={node.has_children ? toggleOnly : undefined}>
          {node.has_children && <Icon name="chevron" />}
        </span>
        <Name text={node.level} />
        {node.retained && (
          <span class="retained" role="img" aria-label="retained" title="Retained" />
        )}
      </span>
      <span class="value">{node.last && <PayloadLine of={node.last} />}</span>
      <span class="rate">{node.rate ? rate(node.rate) : ""}</span>
    </>
  );
}

interface RowsProps extends Omit<TreeProps, "start"> {
  rows: Row[];
  isStale: boolean;
  change: (edit: (opened: Opened) => Opened) => void;
}

function Rows({ rows, chosen, onChoose, change, isStale }: RowsProps) {
  const list = useRef<HTMLDivElement>(null);
  const typed = useRef({ text: "", at: 0 });
  const [focused, setFocused] = useState<{ key: string; at: number }>();
  const indexOf = (key?: string) => rows.findIndex((row) => row.key === key);
  const wanted = indexOf(focused?.key ?? (chosen === undefined ? undefined : keyOfTopic(chosen)));
  const stop = wanted >= 0 ? wanted : Math.min(focused?.at ?? 0, rows.length - 1);
  const focus = (at: number) => (list.current?.children[at] as HTMLElement | undefined)?.focus();

  // Rows come, go and move with the traffic, and the focus must stay among them.
  const hadFocus = list.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) focus(stop);
  });

  const toggle = ({ node, isOpen }: NodeRow) =>
    change((opened) => (isOpen ? withClosed(opened, node.topic) : withOpen(opened, node.topic)));

  function activate(row: Row) {
    if (!row.node) {
      // Until a page has come, the row holds the cursor of the one before.
      if (!isStale) change((opened) => withOpen(opened, row.parent, row.cursors));
      return;
    }
    if (row.node.has_children && (!row.isOpen || row.node.topic === chosen)) toggle(row);
    onChoose(row.node.topic);
  }

  function typeAhead({ key, timeStamp }: KeyboardEvent, at: number) {
    const continues = timeStamp - typed.current.at < TYPING_PAUSE_MS;
    const text = (continues ? typed.current.text : "") + key.toLowerCase();
    typed.current = { text, at: timeStamp };
    const from = continues ? at : at + 1;
    const inOrder = [...rows.slice(from), ...rows.slice(0, from)];
    focus(indexOf(inOrder.find(({ node }) => node?.level.toLowerCase().startsWith(text))?.key));
  }

  function onKeyDown(event: KeyboardEvent, row: Row, at: number) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    if (key === "ArrowDown") focus(at + 1);
    else if (key === "ArrowUp") focus(at - 1);
    else if (key === "Home") focus(0);
    else if (key === "End") focus(rows.length - 1);
    else if (key === "Enter" || key === " ") activate(row);
    else if (key === "ArrowRight") {
      if (row.node?.has_children && !row.isOpen) toggle(row);
      else if (rows[at + 1]?.depth === row.depth + 1) focus(at + 1);
    } else if (key === "ArrowLeft") {
      if (row.node && row.isOpen) toggle(row);
      else if (row.parent !== null) focus(indexOf(keyOfTopic(row.parent)));
    } else if (key.length === 1 && key !== "/" && key !== "?") typeAhead(event, at);
    else return;
    event.preventDefault();
  }

  return (
    <div class="tree" role="tree" aria-label="Topics" ref={list}>
      {rows.map((row, at) => (
        <div
          key={row.key}
          role="treeitem"
          tabIndex={at === stop ? 0 : -1}
          aria-level={row.depth}
          aria-posinset={row.position}
          aria-setsize={row.siblings}
          aria-expanded={row.node?.has_children ? row.isOpen : undefined}
          aria-selected={row.node && row.node.topic === chosen}
          style={{ "--depth": row.depth - 1 }}
          onFocus={() => setFocused({ key: row.key, at })}
          onClick={() => activate(row)}
          onKeyDown={(event) => onKeyDown(event, row, at)}
        >
          {row.node ? (
            <NodeCells row={row} onToggle={() => toggle(row)} />
          ) : (
            <span class="level turn">{row.title}</span>
          )}
        </div>
      ))}
    </div>
  );
}

/** What was open when the page was last left. */
let remembered: Opened = new Map();

export function Tree({ start, chosen, onChoose }: TreeProps) {
  const { parent } = split(start);
  const [opened, change] = useState(() => {
    // Cursors belong to the search that gave them.
    const kept: Opened = new Map([...remembered.keys()].map((branch) => [branch, []]));
    return ancestorsOf(chosen ?? "").reduce((so, branch) => withOpen(so, branch), kept);
  });
  useLayoutEffect(() => void (remembered = opened), [opened]);
  const levels = usePoll(JSON.stringify([...opened]), (signal) =>
    readLevels(start, opened, signal),
  );

  const empty = start ? (
    <Empty title="No topic starts with that">The search takes a topic from its first level.</Empty>
  ) : (
    <Empty title="No topics yet" command="switchyard pub --retain hello/world 1">
      A topic is here while it has a retained value or recent traffic.
    </Empty>
  );
  return (
    <Loaded from={levels}>
      {(data) => {
        const rows = rowsOf(data, opened, parent);
        if (rows.length === 0) return empty;
        // The broker's own topics are always there.
        const isBare = !start && data.get(null)?.items.every(({ level }) => level === "$SYS");
        return (
          <>
            <div class="tree-head" aria-hidden="true">
              <span class="level">{parent === null ? "Topic" : <Name text={`${parent}/`} />}</span>
              <span>Last value</span>
              <span class="rate">Rate</span>
            </div>
            <Rows
              rows={rows}
              chosen={chosen}
              onChoose={onChoose}
              change={change}
              isStale={levels.isStale}
            />
            {isBare && empty}
          </>
        );
      }}
    </Loaded>
  );
}
