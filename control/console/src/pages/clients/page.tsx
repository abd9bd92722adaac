// The sessions, searched by the broker a page at a time.
import { withQuery } from "../../api/client";
import { usePages, useSettled } from "../../api/poll";
import { broker } from "../../api/status";
import { useStore } from "../../api/store";
import type { Client } from "../../api/types";
import { Search, Segments } from "../../parts/form";
import { bytes, count, plural, words } from "../../parts/format";
import { Page } from "../../parts/layout";
import { linkHere, usePlace } from "../../parts/location";
import { Empty } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Name } from "../../parts/text";
import { ClientPanel, Presence } from "./panel";

const STATES = { "": "All", true: "Connected", false: "Away" };

function Totals() {
  const totals = useStore(broker).readings.at(-1)?.status.totals;
  return (
    <span class="faint">
      {totals &&
        `${count(totals.clients ?? 0)} connected · ${plural(totals.sessions ?? 0, "session")}`}
    </span>
  );
}

function NoClients({ search, isFiltered }: { search: string; isFiltered: boolean }) {
  if (search) {
    return (
      <Empty title="No session matches">
        A client whose session has ended is remembered for a while by its whole id.{" "}
        <a href={linkHere({ id: search })}>
          Look up <Name text={search} />
        </a>
      </Empty>
    );
  }
  if (isFiltered) return <Empty title="No session matches" />;
  return (
    <Empty title="No clients yet" command="switchyard sub '#'">
      A client is here while it is connected, or has a session to come back to.
    </Empty>
  );
}

export function Clients() {
  const { search = "", connected, username, id } = usePlace().query;
  const settled = useSettled(search);
  const pages = usePages<Client>(
    withQuery("clients", { search: settled || null, connected, username }),
  );
  const hasRoom = id === undefined;
  const actions = (
    <>
      {username !== undefined && (
        <a class="button" href={linkHere({ username: null })} title="Show those of every user">
          User <Name text={username} /> ×
        </a>
      )}
      <Segments label="State" parameter="connected" value={connected} options={STATES} />
      <Search label="Search ids and user names" parameter="search" />
    </>
  );
  return (
    <Page title="Clients" note={<Totals />} actions={actions}>
      <div class="split">
        <div class="card">
          <PagedTable
            label="Clients"
            pages={pages}
            keyOf={(client) => client.id}
            link={(client) => linkHere({ id: client.id })}
            chosen={id}
            columns={[
              { title: "Client id", kind: "wide", name: (client) => client.id },
              { title: "State", cell: (client) => <Presence client={client} /> },
              { title: "User", name: (client) => client.username },
              hasRoom && { title: "Address", name: (client) => client.address },
              hasRoom && { title: "Shard", kind: "number", cell: (client) => client.shard },
              hasRoom && { title: "Subscriptions", count: (client) => client.subscriptions },
              { title: "Queued", count: (client) => client.queued_messages },
              hasRoom && {
                title: "Queue size",
                kind: "number",
                cell: ({ queued_bytes: size }) => (
                  <span class={size ? "" : "faint"}>{bytes(size)}</span>
                ),
              },
              { title: "Dropped", count: (client) => client.dropped, tone: "warn" },
              {
                title: "Last disconnect",
                cell: ({ last_disconnect: why }) => (why ? words(why) : <Name text={null} />),
              },
            ]}
            empty={
              <NoClients search={settled} isFiltered={(connected ?? username) !== undefined} />
            }
          />
        </div>
        {id !== undefined && <ClientPanel key={id} id={id} />}
      </div>
    </Page>
  );
}
