// One event: its contract, its traffic, and the versions that run beside it.
import { path } from "../../api/client";
import { useGet } from "../../api/poll";
import type { Event as CatalogEvent, EventVersion, ValueSpace } from "../../api/types";
import { DeleteButton } from "../../parts/deletion";
import { AdminButton } from "../../parts/form";
import { count, NONE, rate, sum } from "../../parts/format";
import { Facts, Panel, Part } from "../../parts/layout";
import { linkHere, linkTo } from "../../parts/location";
import { Code } from "../../parts/payload";
import { Loaded } from "../../parts/states";
import { Table } from "../../parts/table";
import { Meter, Name, Names, visible } from "../../parts/text";
import { askForNextVersion, askToEdit } from "./event_form";
import { Enforced, Template, variablesOf } from "./template";

function Values({ of: space = {} }: { of?: ValueSpace }) {
  return (
    <>
      {space.enum ? (
        <Names texts={space.enum.map(String)} most={12} />
      ) : space.pattern ? (
        <Name text={space.pattern} />
      ) : (
        `Any ${space.type ?? "text"}`
      )}
      {space.null !== undefined && (
        <>
          , or <Name text={String(space.null)} /> for none
        </>
      )}
    </>
  );
}

function Versions({ of: versions, chosen }: { of: EventVersion[]; chosen: string }) {
  const total = sum(versions.map((version) => version.rate ?? 0));
  const traffic = (version: EventVersion) => (
    <>
      <Meter share={total ? (version.rate ?? 0) / total : 0} /> {rate(version.rate)}
    </>
  );
  return (
    <Table
      label="Versions"
      rows={versions}
      keyOf={({ name }) => name}
      link={({ name }) => linkHere({ name })}
      chosen={chosen}
      columns={[
        { title: "Version", cell: ({ version }) => version ?? NONE },
        { title: "Enforce", cell: ({ enforce }) => <Enforced as={enforce} /> },
        { title: "Traffic", kind: "wide", cell: traffic },
        { title: "Subscribers", count: (row) => row.subscribers },
      ]}
    />
  );
}

function Contract({ event }: { event: CatalogEvent }) {
  const { name, template, description, owner, levels, schema, traffic } = event;
  const variables = variablesOf(template);
  const facts = {
    Template: <Template text={template} />,
    Owner: owner ? visible(owner) : undefined,
    Checked: `${count(traffic.checked)} messages, of which ${count(traffic.rejected)} were rejected`,
    Violations: (
      <a href={linkTo("catalog", { tab: "violations", event: name })}>
        {count(traffic.bad_topics)} by the topic, {count(traffic.bad_payloads)} by the payload
      </a>
    ),
  };
  return (
    <>
      {description && <p>{visible(description)}</p>}
      <Facts of={facts} />
      <Part title="Versions">
        <Versions of={event.versions ?? []} chosen={name} />
      </Part>
      {variables.length > 0 && (
        <Part title="Levels">
          <Facts
            of={Object.fromEntries(
              variables.map((each) => [`{${each}}`, <Values key={each} of={levels[each]} />]),
            )}
          />
        </Part>
      )}
      <Part title="Payload">
        {schema == null ? (
          <p class="faint">It has no schema, so any payload will do.</p>
        ) : (
          <Code label="Schema" text={JSON.stringify(schema)} />
        )}
      </Part>
    </>
  );
}

export function EventPanel({ name }: { name: string }) {
  const route = path`events/${name}`;
  const found = useGet<CatalogEvent>(route);
  const event = found.isStale || found.problem ? undefined : found.data;
  const actions = (
    <>
      <AdminButton isDisabled={!event} onClick={() => event && askToEdit(event)}>
        Edit
      </AdminButton>
      <AdminButton isDisabled={!event?.version} onClick={() => event && askForNextVersion(event)}>
        New version
      </AdminButton>
      <DeleteButton noun="event" name={name} route={route}>
        Its topics go on working, and are no longer checked.
      </DeleteButton>
    </>
  );
  return (
    <Panel title={name} closed={linkHere({ name: null })} actions={actions}>
      <Loaded from={found}>{(data) => <Contract event={data} />}</Loaded>
    </Panel>
  );
}
