// Which rule decides a case: one that is typed in, or a recent refusal.
import { useAnswer, usePages, useSettled } from "../../api/poll";
import type { AuditEntry, Explanation } from "../../api/types";
import { Field } from "../../parts/form";
import { Card, Facts } from "../../parts/layout";
import { amend, linkTo, usePlace } from "../../parts/location";
import { Empty, Loaded, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Name, Time } from "../../parts/text";

const ACTIONS = ["publish", "subscribe", "receive", "connect"];

export function linkToExplain({ action, username, client_id, subject }: AuditEntry) {
  // The broker explains an address, and gives a client's with its port.
  const about =
    action === "connect"
      ? { address: subject.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1") }
      : { topic: subject.replace(/^\$share\/[^/]*\//, "").replace(/^\$smart\//, "") };
  const question = { action: action === "will" ? "publish" : action, username, client_id };
  return linkTo("access", { tab: "explain", ...question, ...about });
}

function Answer({ of: { allowed, profile, rule, reason } }: { of: Explanation }) {
  const link = <a href={linkTo("access", { tab: "profiles", name: profile })}>{profile}</a>;
  return (
    <>
      <Note tone={allowed ? "good" : "warn"}>
        <b>{allowed ? "The rules allow it" : "The rules refuse it"}:</b> {reason}.
      </Note>
      <Facts
        of={{ Profile: profile !== "" && link, Rule: rule !== null && <Name text={rule} /> }}
      />
      {allowed && (
        <p class="faint">
          These are today's rules. A wrong password, a listener, the catalog or a view may still
          refuse it.
        </p>
      )}
    </>
  );
}

function Question() {
  const { action = "publish", username, client_id, topic, address } = usePlace().query;
  const connects = action === "connect";
  const body = { action, username, client_id, ...(connects ? { address } : { topic }) };
  const asked = useSettled(connects || topic ? JSON.stringify(body) : null);
  const answer = useAnswer<Explanation>("explain", JSON.parse(asked ?? "null"));
  const bind = (name: string, value = "") => ({
    value,
    onInput: (text: string) => amend({ [name]: text || null }),
  });
  return (
    <Card title="Ask the rules">
      <div class="row">
        <Field label="User" placeholder="anonymous" {...bind("username", username)} />
        <Field label="Client id" {...bind("client_id", client_id)} />
      </div>
      <div class="row">
        <Field label="Action" options={ACTIONS} {...bind("action", action)} />
        {connects ? (
          <Field label="From address" placeholder="192.0.2.7" {...bind("address", address)} />
        ) : (
          <Field label={action === "subscribe" ? "Filter" : "Topic"} {...bind("topic", topic)} />
        )}
      </div>
      <div class="stack" aria-live="polite">
        {asked === null ? (
          <p class="faint">Type a topic, or choose a refusal.</p>
        ) : (
          <Loaded from={answer}>{(explanation) => <Answer of={explanation} />}</Loaded>
        )}
      </div>
    </Card>
  );
}

export function Explain() {
  return (
    <div class="split">
      <Card title="Recent refusals" isFlush>
        <PagedTable
          label="Recent refusals"
          pages={usePages<AuditEntry>("audit?kind=denial", 25)}
          link={linkToExplain}
          columns={[
            { title: "Time", cell: ({ time }) => <Time at={time} /> },
            { title: "Client id", name: (row) => row.client_id },
            { title: "Action", cell: ({ action }) => action },
            { title: "Subject", kind: "topic", name: ({ subject }) => subject },
            { title: "Reason", kind: "prose", cell: ({ detail }) => detail },
          ]}
          empty={<Empty title="Nothing has been refused since the broker started" />}
        />
      </Card>
      <Question />
    </div>
  );
}
