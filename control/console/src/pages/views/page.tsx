// The topic views, and the editor of the one that is chosen.
import { path } from "../../api/client";
import { useGet, usePages } from "../../api/poll";
import type { View } from "../../api/types";
import { compact } from "../../parts/format";
import { Page } from "../../parts/layout";
import { linkTo, usePlace } from "../../parts/location";
import { Empty, Loaded } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Editor } from "./editor";

function Saved({ name }: { name: string }) {
  return (
    <Loaded from={useGet<View>(path`views/${name}`)}>{(view) => <Editor view={view} />}</Loaded>
  );
}

export function Views() {
  const pages = usePages<View>("views", 50);
  const { query } = usePlace();
  const first = pages.data?.items[0];
  const chosen = query.new === undefined ? (query.name ?? first?.name) : undefined;
  const create = (
    <a class="button" href={linkTo("views", { new: 1 })}>
      New view
    </a>
  );
  return (
    <Page title="Views" actions={create}>
      <div class="split leading">
        <div class="card">
          <PagedTable
            label="Views"
            pages={pages}
            keyOf={({ name }) => name}
            link={({ name }) => linkTo("views", { name })}
            chosen={chosen}
            columns={[
              { title: "View", kind: "wide", name: ({ name }) => name },
              { title: "Published", kind: "number", cell: ({ published }) => compact(published) },
            ]}
            empty={
              <Empty title="No views yet">
                A view derives topics inside the broker: it renames, splits or joins them. Start
                from the example here.
              </Empty>
            }
          />
        </div>
        {chosen !== undefined ? <Saved key={chosen} name={chosen} /> : pages.data && <Editor />}
      </div>
    </Page>
  );
}
