// The part of the topic tree that is open, as a flat list of rows.
import { get, withQuery } from "../../api/client";
import type { List, Branch as TopicNode } from "../../api/types";

export const LEVEL_PAGE = 100;
/** Each costs a request at every refresh. */
export const MOST_OPEN = 24;

/** A topic, or null for the top. The empty topic is the parent of those that start with a slash. */
export type Branch = string | null;

/** The open branches, the oldest first, each with the cursors of the pages that it has turned. */
export type Opened = ReadonlyMap<Branch, string[]>;
export type Levels = ReadonlyMap<Branch, List<TopicNode>>;

export function split(topic: string): { parent: Branch; level: string } {
  const slash = topic.lastIndexOf("/");
  return { parent: slash < 0 ? null : topic.slice(0, slash), level: topic.slice(slash + 1) };
}

export function ancestorsOf(topic: string) {
  const levels = topic.split("/", MOST_OPEN);
  return levels.slice(1).map((_, at) => levels.slice(0, at + 1).join("/"));
}

/** Past the limit the oldest branch closes, unless it leads to this one. */
export function withOpen(opened: Opened, branch: Branch, cursors: string[] = []): Opened {
  const next = new Map(opened).set(branch, cursors);
  const leadsHere = (other: Branch) => other === null || `${branch}/`.startsWith(`${other}/`);
  const oldest = [...next.keys()].find((other) => !leadsHere(other));
  return next.size > MOST_OPEN && oldest != null ? withClosed(next, oldest) : next;
}

export function withClosed(opened: Opened, branch: string): Opened {
  return new Map(
    [...opened].filter(([other]) => other === null || !`${other}/`.startsWith(`${branch}/`)),
  );
}

/** Reads the level that `start` names, and the open ones below it, one request at a time. */
export async function readLevels(start: string, opened: Opened, signal: AbortSignal) {
  const levels = new Map<Branch, List<TopicNode>>();
  async function read(under: Branch, prefix?: string) {
    const query = { under, prefix, limit: LEVEL_PAGE, cursor: opened.get(under)?.at(-1) };
    const page = await get<List<TopicNode>>(withQuery("topics", query), signal);
    levels.set(under, page);
    for (const node of page.items)
      if (node.has_children && opened.has(node.topic)) await read(node.topic);
  }
  const { parent, level } = split(start);
  await read(parent, level || undefined);
  return levels as Levels;
}

export async function readNode(topic: string, signal: AbortSignal) {
  const { parent, level } = split(topic);
  const query = { under: parent, prefix: level || undefined, limit: 1 };
  const [node] = (await get<List<TopicNode>>(withQuery("topics", query), signal)).items;
  return node?.topic === topic ? node : null;
}

interface Placed {
  key: string;
  parent: Branch;
  depth: number;
  position: number;
  /** -1 when the level has more pages. */
  siblings: number;
}

export type NodeRow = Placed & { node: TopicNode; isOpen: boolean };
/** Turns its parent's page. */
export type PageRow = Placed & { node?: undefined; title: string; cursors: string[] };
export type Row = NodeRow | PageRow;

export const keyOfTopic = (topic: string) => `topic:${topic}`;

export function rowsOf(levels: Levels, opened: Opened, parent: Branch, depth = 1): Row[] {
  const page = levels.get(parent);
  if (!page) return [];
  const cursors = opened.get(parent) ?? [];
  const before = cursors.length * LEVEL_PAGE;
  const place = { parent, depth, siblings: page.next ? -1 : before + page.items.length };
  const turn = (title: string, position: number, to: string[]): PageRow => {
    return { ...place, key: `${title}:${depth}:${parent}`, title, position, cursors: to };
  };
  const rows = page.items.flatMap((node, at): Row[] => {
    const isOpen = node.has_children && opened.has(node.topic);
    const row = { ...place, key: keyOfTopic(node.topic), position: before + at + 1, node, isOpen };
    return isOpen ? [row, ...rowsOf(levels, opened, node.topic, depth + 1)] : [row];
  });
  if (before > 0) rows.unshift(turn(`Previous ${LEVEL_PAGE}`, before, cursors.slice(0, -1)));
  if (page.next)
    rows.push(turn(`Next ${LEVEL_PAGE}`, before + page.items.length + 1, [...cursors, page.next]));
  return rows;
}
