// Checks topics and templates against a naming convention, as they are typed.
import { useState } from "preact/hooks";

import { asProblem, get } from "../../api/client";
import { useAnswer, useSettled } from "../../api/poll";
import type { Finding, Findings, List } from "../../api/types";
import { notify } from "../../parts/dialog";
import { Button, Field } from "../../parts/form";
import { count, plural } from "../../parts/format";
import { Card } from "../../parts/layout";
import { amend, usePlace } from "../../parts/location";
import { Empty, Loaded } from "../../parts/states";
import { Badge, type Tone, visible } from "../../parts/text";
import { Template } from "./template";

const MOST_SHOWN = 200;
const PROFILES = {
  hierarchy: "hierarchy: domain/object/verb/v1/properties",
  dotted: "dotted: env.service.context-action",
};
const TONES: Partial<Record<string, Tone>> = { error: "bad", warning: "warn" };

/** Sets apart the corrected topic, where the advice holds it. */
function Fix({ text, corrected }: { text: string; corrected: string }) {
  const at = corrected ? text.indexOf(` ${corrected}`) + 1 : 0;
  if (at === 0) return <>{text}</>;
  return (
    <>
      {text.slice(0, at)}
      <Template text={corrected} />
      {text.slice(at + corrected.length)}
    </>
  );
}

export function Findings({ of, namesTopics }: { of: Finding[]; namesTopics?: boolean }) {
  return (
    <ul class="findings" aria-label="Findings">
      {of.slice(0, MOST_SHOWN).map(({ topic, level, rule, message, fix, corrected }, at) => (
        <li key={at}>
          {namesTopics && topic !== of[at - 1]?.topic && (
            <h3>
              <Template text={topic} />
            </h3>
          )}
          <p>
            <Badge tone={TONES[level]}>{level}</Badge> <b>{rule}</b> {visible(message)}
          </p>
          <p class="faint">
            <Fix text={visible(fix)} corrected={visible(corrected ?? "")} />
          </p>
        </li>
      ))}
      {of.length > MOST_SHOWN && <li class="faint">And {count(of.length - MOST_SHOWN)} more</li>}
    </ul>
  );
}

/** Too long for the address, so only the tab keeps it. */
let lastText = "";

export function Lint() {
  const { profile = "hierarchy" } = usePlace().query;
  const [text, setText] = useState(lastText);
  const edit = (typed: string) => setText((lastText = typed));
  const topics = useSettled(text)
    .split("\n")
    .filter((line) => line.trim() !== "");
  const answer = useAnswer<Findings>("lint", topics.length > 0 ? { topics, profile } : null);
  const fillFrom = (route: string) => () =>
    void get<List<{ template: string }>>(`${route}?limit=1000`).then(
      ({ items }) =>
        items.length > 0
          ? edit(items.map((each) => each.template).join("\n"))
          : notify("There are none"),
      (failure: unknown) => notify(asProblem(failure).message),
    );
  const sources = (
    <>
      <Button onClick={fillFrom("events")}>Use the catalog's</Button>
      <Button onClick={fillFrom("discovery")}>Use the live ones</Button>
    </>
  );
  return (
    <div class="halves">
      <Card title="Topics to check" actions={sources}>
        <Field
          label="Convention"
          options={PROFILES}
          value={profile}
          onInput={(chosen) => amend({ profile: chosen })}
        />
        <Field label="Topics or templates, one a line" rows={16} value={text} onInput={edit} />
      </Card>
      <Card title="Findings">
        {topics.length === 0 ? (
          <Empty title="Type a topic">Lint only advises. It never blocks traffic.</Empty>
        ) : (
          <Loaded from={answer}>
            {({ findings }) =>
              findings.length > 0 ? (
                <Findings of={findings} namesTopics />
              ) : (
                <Empty title={`Nothing to report in ${plural(topics.length, "topic")}`} />
              )
            }
          </Loaded>
        )}
      </Card>
    </div>
  );
}
