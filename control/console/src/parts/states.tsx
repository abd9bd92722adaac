// What stands in for content that is missing, late or refused.
import type { ComponentChildren } from "preact";

import type { Problem } from "../api/client";
import type { Polled } from "../api/poll";
import { type Tone, visible } from "./text";

interface EmptyProps {
  title: string;
  /** One that would fill the place. */
  command?: string;
  children?: ComponentChildren;
}

export function Empty({ title, command, children }: EmptyProps) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {command && <code>{command}</code>}
    </div>
  );
}

export function Note({ tone = "info", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`note ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

export function Failure({ problem }: { problem: Problem | undefined }) {
  return problem ? <Note tone="bad">{visible(problem.message)}</Note> : null;
}

interface LoadedProps<T> {
  from: Polled<T>;
  children: (data: T) => ComponentChildren;
}

/** While the broker is away the last data stay, and the shell's banner says so. */
export function Loaded<T>({ from: { data, problem }, children }: LoadedProps<T>) {
  if (problem && !(problem.isUnreachable && data !== undefined))
    return <Failure problem={problem} />;
  if (data === undefined) return <p class="loading">Loading…</p>;
  return <>{children(data)}</>;
}
