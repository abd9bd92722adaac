// Small pieces of text. What a client chose goes through `Name`, so that it cannot pass for more.
import type { ComponentChildren } from "preact";

import { count, moment, NONE } from "./format";

/** Shows the characters that would be invisible, or would reorder their neighbours. */
export function visible(text: string) {
  return text.replace(
    /[^\P{Cc}\n\t\r]|[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const LONGEST_NAME = 1024;

export function Name({ text }: { text: string | null | undefined }) {
  if (text == null) return <span class="faint">{NONE}</span>;
  if (text === "") return <i class="faint">empty</i>;
  const shown = visible(text.slice(0, LONGEST_NAME)) + (text.length > LONGEST_NAME ? "…" : "");
  return (
    <bdi class="name" title={shown.length > 24 ? shown : undefined}>
      {shown}
    </bdi>
  );
}

export function Names({ texts, most = 20 }: { texts: string[]; most?: number }) {
  if (texts.length === 0) return <Name text={null} />;
  return (
    <span class="names">
      {texts.slice(0, most).map((text) => (
        <Name key={text} text={text} />
      ))}
      {texts.length > most && <span class="faint">and {count(texts.length - most)} more</span>}
    </span>
  );
}

export function Time({ at }: { at: string | null | undefined }) {
  if (!at) return <Name text={null} />;
  return (
    <time dateTime={at} title={at}>
      {moment(new Date(at))}
    </time>
  );
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A zero fades, and any other number may stand out. */
export function Count({ of, tone }: { of: number; tone?: Tone }) {
  return <span class={of === 0 ? "faint" : tone}>{count(of)}</span>;
}

export function Meter({ share, tone = "info" }: { share: number; tone?: Tone }) {
  return (
    <span class={`meter ${tone}`} aria-hidden="true">
      <span style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}
