// Publishing one message, with the broker's own rights.
import { useEffect, useState } from "preact/hooks";

import { change } from "../../api/client";
import type { Published } from "../../api/types";
import { notify } from "../../parts/dialog";
import { Check, Field, Form, type Values } from "../../parts/form";
import { Card } from "../../parts/layout";

async function publish(values: Values) {
  const { undelivered } = await change<Published>("POST", "publish", {
    topic: values("topic"),
    payload: values("payload"),
    qos: Number(values("qos")),
    retain: values("retain") !== "",
  });
  const why = undelivered?.[0]?.detail;
  notify(`Published to ${values("topic")}${why ? `, but ${why}` : ""}`);
}

export function Publish({ chosen }: { chosen: string | undefined }) {
  const [topic, setTopic] = useState(chosen ?? "");
  useEffect(() => setTopic((old) => chosen ?? old), [chosen]);
  const retain = <Check label="Retain" name="retain" />;
  return (
    <Card title="Publish">
      <Form onSubmit={publish} verb="Publish" needsAdmin buttons={retain}>
        <div class="row">
          <Field label="Topic" name="topic" value={topic} onInput={setTopic} isRequired />
          <Field label="QoS" name="qos" options={["0", "1", "2"]} initial="1" />
        </div>
        <Field label="Payload" name="payload" rows={2} />
      </Form>
    </Card>
  );
}
