// The streams, and the one that is chosen.
import { path } from "../../api/client";
import { useGet, usePages } from "../../api/poll";
import type { Stream } from "../../api/types";
import { apiDuration, bytes, compact, count, words } from "../../parts/format";
import { Card, Facts, Page } from "../../parts/layout";
import { linkTo, usePlace } from "../../parts/location";
import { Empty, Loaded } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Name, Names } from "../../parts/text";
import { Browser } from "./browser";
import { Partitions } from "./partitions";
import { Subscriptions } from "./subscriptions";

const nameOf = (stream: Stream) => `${stream.namespace}/${stream.name}`;

function retentionOf({ retention: { max_age: age, max_bytes: size } }: Stream) {
  return (
    [age && apiDuration(age), size && bytes(Number(size))].filter(Boolean).join(" or ") ||
    "No limit"
  );
}

function Chosen({ name }: { name: string }) {
  const [space = "", own = ""] = name.split("/");
  const route = path`streams/${space}/${own}`;
  return (
    <Loaded from={useGet<Stream>(route)}>
      {(stream) => (
        <>
          <Card title={name}>
            <div class="beside">
              <Facts
                of={{
                  Topics: <Names texts={stream.topics} />,
                  Key: <Name text={stream.key} />,
                  "Without a key": words(stream.routing),
                  Retention: retentionOf(stream),
                  Stored: `${count(stream.stored_messages)} messages, ${bytes(stream.stored_bytes)}`,
                }}
              />
              <Partitions stream={stream} />
            </div>
          </Card>
          <Subscriptions route={route} stream={stream} />
          <Browser route={route} stream={stream} />
        </>
      )}
    </Loaded>
  );
}

export function Streams() {
  const pages = usePages<Stream>("streams", 50);
  const first = pages.data?.items[0];
  const chosen = usePlace().query.stream ?? (first && nameOf(first));
  return (
    <Page title="Streams">
      <div class="split leading">
        <div class="card">
          <PagedTable
            label="Streams"
            pages={pages}
            keyOf={nameOf}
            link={(stream) => linkTo("streams", { stream: nameOf(stream) })}
            chosen={chosen}
            columns={[
              { title: "Stream", kind: "wide", name: nameOf },
              { title: "Messages", kind: "number", cell: (row) => compact(row.stored_messages) },
            ]}
            empty={
              <Empty
                title="No streams yet"
                command="switchyard stream set fleet/engine --topic 'fleet/>' --partitions 4"
              >
                A stream records what is published to its topics, so that consumers can share it,
                retry it and replay it.
              </Empty>
            }
          />
        </div>
        {chosen !== undefined && (
          <div class="stack">
            <Chosen key={chosen} name={chosen} />
          </div>
        )}
      </div>
    </Page>
  );
}
