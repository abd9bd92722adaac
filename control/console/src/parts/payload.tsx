// Payloads: JSON is indented, other text is shown as it is, and other bytes in hexadecimal.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";

import type { AnyMessage, Payload } from "../api/types";
import { showDialog } from "./dialog";
import { bytes, words } from "./format";
import { Facts } from "./layout";
import type { Column } from "./table";
import { Name, Time, visible } from "./text";

const LONGEST_LINE = 200;
const LONGEST_TEXT = 32 * 1024;
const LONGEST_DUMP = 2048;
const DEEPEST_INDENT = 32;

function decode(base64: string, most: number) {
  const start = atob(base64.slice(0, Math.ceil(most / 3) * 4)).slice(0, most);
  return Array.from(start, (character) => character.charCodeAt(0));
}

const hex = (values: number[]) =>
  values.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");

export function givenBytes({ payload, payload_base64: base64 }: Payload) {
  if (base64 === undefined) return new Blob([payload ?? ""]).size;
  return (base64.length / 4) * 3 - (base64.endsWith("==") ? 2 : base64.endsWith("=") ? 1 : 0);
}

function dump(values: number[]) {
  const lines = [];
  for (let at = 0; at < values.length; at += 16) {
    const line = values.slice(at, at + 16);
    const text = String.fromCharCode(...line).replace(/[^ -~]/g, ".");
    lines.push(`${at.toString(16).padStart(4, "0")}  ${hex(line).padEnd(47)}  ${text}`);
  }
  return lines.join("\n");
}

function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Works on the text, so that numbers keep their digits and repeated keys stay. */
function indent(json: string) {
  const tokens = json.match(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  let depth = 0;
  const newLine = () => "\n" + "  ".repeat(Math.min(depth, DEEPEST_INDENT));
  return tokens.map((token, at) => {
    if (token === "{" || token === "[" || token === ",") {
      depth += token === "," ? 0 : 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ":") return ": ";
    const kind = tokens[at + 1] === ":" ? "key" : token.startsWith('"') ? "string" : "scalar";
    return (
      <span key={at} class={`json-${kind}`}>
        {visible(token)}
      </span>
    );
  });
}

export function Code({ text, label }: { text: string; label: string }) {
  const content = useMemo(() => {
    const start = text.slice(0, LONGEST_TEXT);
    return isJson(start) ? indent(start) : visible(start);
  }, [text]);
  return (
    <pre class="code" tabIndex={0} role="group" aria-label={label}>
      {content}
    </pre>
  );
}

export function PayloadLine({ of }: { of: Payload }) {
  if (of.payload_base64 === undefined) return <Name text={of.payload?.slice(0, LONGEST_LINE)} />;
  return <span class="name faint">{hex(decode(of.payload_base64, LONGEST_LINE / 4))}</span>;
}

export const MESSAGE_COLUMNS: Column<AnyMessage>[] = [
  { title: "Time", cell: ({ time }) => <Time at={time} /> },
  { title: "Topic", kind: "topic", name: ({ topic }) => topic },
  { title: "Payload", kind: "wide", cell: (message) => <PayloadLine of={message} /> },
];

export function PayloadBlock({ of }: { of: Payload }) {
  const { payload = "", payload_base64: base64 } = of;
  const given = givenBytes(of);
  const whole = of.payload_bytes ?? given;
  const isCut =
    whole > given || (base64 === undefined ? payload.length > LONGEST_TEXT : given > LONGEST_DUMP);
  if (whole === 0) return <p class="faint">The payload is empty.</p>;
  return (
    <div>
      <Code label="Payload" text={base64 ? dump(decode(base64, LONGEST_DUMP)) : payload} />
      <small>
        {bytes(whole)}
        {base64 && ", not UTF-8"}
        {isCut && ". Only the start is shown."}
      </small>
    </div>
  );
}

function propertiesOf({ properties = {} }: AnyMessage) {
  const facts = Object.entries(properties).map(([name, value]) => [
    words(name).replace(/^./, (first) => first.toUpperCase()),
    Array.isArray(value) ? (
      value.map((pair, at) => (
        <div key={at}>
          <Name text={pair.join(": ")} />
        </div>
      ))
    ) : (
      <Name text={typeof value === "string" ? value : JSON.stringify(value)} />
    ),
  ]);
  return Object.fromEntries(facts) as Record<string, ComponentChildren>;
}

export function showMessage(message: AnyMessage, more: Record<string, ComponentChildren> = {}) {
  const facts = {
    Time: message.time && <Time at={message.time} />,
    ...more,
    QoS: message.qos,
    Retain: message.retain ? "Yes" : "No",
    ...propertiesOf(message),
  };
  showDialog(
    <Name text={message.topic} />,
    <>
      <Facts of={facts} />
      <PayloadBlock of={message} />
    </>,
  );
}
