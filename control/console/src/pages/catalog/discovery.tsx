// The templates that live traffic follows, and adopting one into the catalog.
import { change } from "../../api/client";
import { usePages } from "../../api/poll";
import type { Event as CatalogEvent, Discovered } from "../../api/types";
import { ask } from "../../parts/dialog";
import { AdminButton, Field } from "../../parts/form";
import { compact, count, rate } from "../../parts/format";
import { Card, Facts, Panel, Part } from "../../parts/layout";
import { linkHere, linkTo, usePlace } from "../../parts/location";
import { Empty, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Badge, Name, Names, visible } from "../../parts/text";
import { Findings } from "./lint";
import { ENFORCEMENTS, Template } from "./template";

function askToAdopt({ template, suggested_name: name }: Discovered) {
  ask({
    title: "Adopt into the catalog",
    body: (
      <>
        <Field label="Name" name="name" initial={name ?? ""} isRequired />
        <Field
          label="Template"
          name="template"
          initial={template}
          hint="You may rename the variables."
          isRequired
        />
        <Field label="Enforce" name="enforce" options={ENFORCEMENTS} />
      </>
    ),
    verb: "Adopt",
    act: async (values) => {
      const body = {
        name: values("name"),
        template: values("template"),
        enforce: values("enforce"),
      };
      return `Adopted it as ${(await change<CatalogEvent>("POST", "discovery:adopt", body)).name}`;
    },
  });
}

function Standing({ of: { event, is_reference } }: { of: Discovered }) {
  if (event !== null)
    return <a href={linkTo("catalog", { tab: "events", name: event })}>{event}</a>;
  return is_reference ? <Badge>from a view</Badge> : <Badge tone="warn">unknown</Badge>;
}

function TemplatePanel({ found }: { found: Discovered }) {
  const { template, event, obstacle, examples, variables, findings } = found;
  const adopt = event === null && (
    <AdminButton look="primary" isDisabled={obstacle !== null} onClick={() => askToAdopt(found)}>
      Adopt
    </AdminButton>
  );
  const values = variables.map((variable): [string, preact.JSX.Element] => [
    `{${variable.name}}`,
    <>
      About {compact(variable.values)}: <Names texts={variable.examples} />
    </>,
  ]);
  return (
    <Panel title={<Template text={template} />} closed={linkHere({ filter: null })} actions={adopt}>
      {event === null && obstacle && <Note>It cannot be adopted: {visible(obstacle)}</Note>}
      <Facts
        of={{
          Event: <Standing of={found} />,
          Rate: rate(found.rate),
          "Topics sampled": count(found.topics),
        }}
      />
      {values.length > 0 && (
        <Part title="Values">
          <Facts of={Object.fromEntries(values)} />
        </Part>
      )}
      <Part title="Examples">
        {examples.map((topic) => (
          <a key={topic} href={linkTo("topics", { topic })}>
            <Name text={topic} />
          </a>
        ))}
      </Part>
      {findings.length > 0 && (
        <Part title="Lint">
          <Findings of={findings} />
        </Part>
      )}
    </Panel>
  );
}

export function Discovery() {
  // Not by the template, whose variables may be named anew as more values are seen.
  const { filter } = usePlace().query;
  const pages = usePages<Discovered>("discovery", 100, 3000);
  const chosen = pages.data?.items.find((found) => found.filter === filter);
  return (
    <div class="split">
      <Card title="Templates in live traffic" isFlush>
        <PagedTable
          label="Templates"
          pages={pages}
          keyOf={(found) => found.filter}
          link={(found) => linkHere({ filter: found.filter })}
          chosen={filter}
          columns={[
            {
              title: "Template",
              kind: "wide",
              cell: (found) => <Template text={found.template} />,
            },
            { title: "Event", cell: (found) => <Standing of={found} /> },
            { title: "Rate", kind: "number", cell: (found) => rate(found.rate) },
            { title: "Topics sampled", kind: "number", cell: (found) => compact(found.topics) },
            { title: "Lint", count: (found) => found.findings.length, tone: "warn" },
          ]}
          empty={
            <Empty title="No traffic yet" command="switchyard demo">
              The broker samples what is published, and folds the topics into templates. The demo
              has a fleet to try it on.
            </Empty>
          }
        />
      </Card>
      {chosen && <TemplatePanel found={chosen} />}
    </div>
  );
}
