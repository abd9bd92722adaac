// The catalog's events, searched by the broker.
import { asProblem, get, withQuery } from "../../api/client";
import { usePages, useSettled } from "../../api/poll";
import type { Event as CatalogEvent } from "../../api/types";
import { notify } from "../../parts/dialog";
import { AdminButton, Button, Search } from "../../parts/form";
import { rate } from "../../parts/format";
import { Card } from "../../parts/layout";
import { linkHere, linkTo, usePlace } from "../../parts/location";
import { Empty } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { visible } from "../../parts/text";
import { askToCreate } from "./event_form";
import { EventPanel } from "./event_panel";
import { Enforced, Template } from "./template";

const DOWNLOAD_MS = 60_000;

/** A plain link could not bring the token. */
async function exportCatalog() {
  try {
    const text = JSON.stringify(await get("asyncapi"), null, 2);
    const href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: "asyncapi.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  } catch (failure) {
    notify(asProblem(failure).message);
  }
}

function NoEvents() {
  return (
    <Empty title="The catalog is empty" command="switchyard catalog import asyncapi.yaml">
      An event names a topic template and a schema, and can hold publishers to them. Adopt one from{" "}
      <a href={linkTo("catalog", { tab: "discovery" })}>live traffic</a>, or import a document.
    </Empty>
  );
}

export function Events() {
  const { q = "", name } = usePlace().query;
  const settled = useSettled(q);
  const hasRoom = name === undefined;
  const actions = (
    <>
      <Search label="Search events" parameter="q" />
      <Button onClick={() => void exportCatalog()}>Export AsyncAPI</Button>
      <AdminButton onClick={askToCreate}>New event</AdminButton>
    </>
  );
  return (
    <div class="split">
      <Card title="Events" actions={actions} isFlush>
        <PagedTable
          label="Events"
          pages={usePages<CatalogEvent>(withQuery("events", { q: settled || null }), 50)}
          keyOf={(event) => event.name}
          link={(event) => linkHere({ name: event.name })}
          chosen={name}
          columns={[
            { title: "Name", cell: (event) => event.name },
            {
              title: "Template",
              kind: "wide",
              cell: (event) => <Template text={event.template} />,
            },
            hasRoom && { title: "Owner", cell: ({ owner }) => visible(owner) },
            { title: "Enforce", cell: ({ enforce }) => <Enforced as={enforce} /> },
            { title: "Rate", kind: "number", cell: ({ traffic }) => rate(traffic.rate) },
            hasRoom && { title: "Subscribers", count: ({ subscribers }) => subscribers },
            {
              title: "Violations",
              count: ({ traffic }) => traffic.bad_topics + traffic.bad_payloads,
              tone: "warn",
            },
          ]}
          empty={settled ? <Empty title="No event matches" /> : <NoEvents />}
        />
      </Card>
      {name !== undefined && <EventPanel name={name} />}
    </div>
  );
}
