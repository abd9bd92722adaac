// The links to and from other sites, and the details of the one that is chosen.
import { path } from "../../api/client";
import { useGet, usePages } from "../../api/poll";
import { DeleteButton } from "../../parts/deletion";
import { AdminButton } from "../../parts/form";
import { bytes, compact, count, sum, words } from "../../parts/format";
import { Facts, Page, Panel } from "../../parts/layout";
import { linkTo, usePlace } from "../../parts/location";
import { Empty, Loaded, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Badge, Name, Names, Time } from "../../parts/text";
import { askToSet } from "./form";
import type { Link } from "../../api/types";

const TONES = { up: "good", down: "bad", standby: "plain" } as const;

const stateOf = ({ status }: Link) => <Badge tone={TONES[status.state]}>{status.state}</Badge>;
const farEndOf = (link: Link) =>
  link.direction === "dialled" ? <Name text={link.url} /> : <span class="faint">dialled in</span>;

function Details({ link }: { link: Link }) {
  const { status } = link;
  const own = link.direction === "dialled" ? link : undefined;
  const drops = Object.entries(status.dropped).map(
    ([cause, messages]) => [`Dropped: ${words(cause)}`, count(messages)] as const,
  );
  return (
    <>
      <div class="row">
        {own && <AdminButton onClick={() => askToSet(own)}>Change</AdminButton>}
        <DeleteButton noun="link" name={link.name} route={path`links/${link.name}`}>
          The messages in its spool are lost.
          {!own && " It comes back if its site dials again."}
        </DeleteButton>
      </div>
      {status.error && (
        <Note tone="bad">
          <Name text={status.error} />
        </Note>
      )}
      {own?.warning && <Note tone="warn">{own.warning}</Note>}
      <Facts
        of={{
          State: stateOf(link),
          Since: <Time at={status.since} />,
          "Far end": farEndOf(link),
          Mode: link.mode,
          User: <Name text={link.username} />,
          Export: own && <Names texts={own.export?.allow ?? []} />,
          "Export denied": own && <Names texts={own.export?.deny ?? []} />,
          Import: own && <Names texts={own.import?.allow ?? []} />,
          "Import denied": own && <Names texts={own.import?.deny ?? []} />,
          Connections: count(status.connects),
          "Filters wanted there": count(status.wanted),
          Sent: count(status.sent),
          Received: count(status.received),
          "Copies discarded": count(status.duplicates),
          Spooled: `${count(status.spooled)}, ${bytes(status.spooled_bytes)}`,
          "Spool size": own && bytes(Number(own.spool_size)),
          ...Object.fromEntries(drops),
        }}
      />
    </>
  );
}

function Chosen({ name }: { name: string }) {
  return (
    <Panel title={<Name text={name} />} closed={linkTo("links", {})}>
      <Loaded from={useGet<Link>(path`links/${name}`)}>{(link) => <Details link={link} />}</Loaded>
    </Panel>
  );
}

export function Links() {
  const pages = usePages<Link>("links", 100);
  const chosen = usePlace().query.name;
  const isWide = chosen === undefined;
  return (
    <Page title="Links" actions={<AdminButton onClick={() => askToSet()}>New link</AdminButton>}>
      <div class={isWide ? undefined : "split"}>
        <div class="card">
          <PagedTable
            label="Links"
            pages={pages}
            keyOf={({ name }) => name}
            link={({ name }) => linkTo("links", { name })}
            chosen={chosen}
            columns={[
              { title: "Link", kind: "wide", name: ({ name }) => name },
              { title: "State", cell: stateOf },
              isWide && { title: "Mode", cell: ({ mode }) => mode },
              isWide && { title: "Far end", kind: "wide", cell: farEndOf },
              { title: "Sent", kind: "number", cell: ({ status }) => compact(status.sent) },
              { title: "Received", kind: "number", cell: ({ status }) => compact(status.received) },
              { title: "Spooled", kind: "number", cell: ({ status }) => compact(status.spooled) },
              {
                title: "Dropped",
                count: ({ status }) => sum(Object.values(status.dropped)),
                tone: "warn",
              },
            ]}
            empty={
              <Empty title="No links yet">
                A link carries the topics that you allow to another site, when something there
                subscribes to them. A bridge does so with any MQTT broker.
              </Empty>
            }
          />
        </div>
        {chosen !== undefined && <Chosen key={chosen} name={chosen} />}
      </div>
    </Page>
  );
}
