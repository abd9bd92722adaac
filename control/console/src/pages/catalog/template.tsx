// A topic template, with its variables set apart, and how it is enforced.
import type { Enforce } from "../../api/types";
import { Badge, visible } from "../../parts/text";

const isVariable = (level: string) => /^\{.*\}$/.test(level);

export const variablesOf = (template: string) =>
  template
    .split("/")
    .filter(isVariable)
    .map((level) => level.slice(1, -1));

export function Template({ text }: { text: string }) {
  const shown = visible(text);
  return (
    <bdi class="name" title={shown}>
      {shown.split(/(\{[^{}/]*\})/).map((part, at) => (at % 2 ? <var key={at}>{part}</var> : part))}
    </bdi>
  );
}

export const ENFORCEMENTS = {
  off: "Off: check nothing",
  warn: "Warn: count what breaks it",
  reject: "Reject: refuse what breaks it",
};

export function Enforced({ as }: { as: Enforce }) {
  return <Badge tone={({ off: "plain", warn: "info", reject: "good" } as const)[as]}>{as}</Badge>;
}
