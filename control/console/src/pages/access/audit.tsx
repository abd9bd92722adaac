// The audit trail: who changed what, and who was refused.
import { withQuery } from "../../api/client";
import { usePages } from "../../api/poll";
import type { AuditEntry } from "../../api/types";
import { Segments } from "../../parts/form";
import { Card } from "../../parts/layout";
import { usePlace } from "../../parts/location";
import { Empty } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Badge, Time, visible } from "../../parts/text";
import { linkToExplain } from "./explain";

const KINDS = { "": "All", change: "Changes", denial: "Refusals" };

function Detail({ of }: { of: AuditEntry }) {
  return (
    <>
      {visible(of.detail)} {of.kind === "denial" && <a href={linkToExplain(of)}>Why?</a>}
    </>
  );
}

export function Audit() {
  const { kind } = usePlace().query;
  const kinds = <Segments label="Kind" parameter="kind" value={kind} options={KINDS} />;
  return (
    <Card title="Audit trail" actions={kinds} isFlush>
      <PagedTable
        label="Audit trail"
        pages={usePages<AuditEntry>(withQuery("audit", { kind }), 50, 5000)}
        columns={[
          { title: "Time", cell: ({ time }) => <Time at={time} /> },
          {
            title: "Kind",
            cell: (row) =>
              row.kind === "denial" ? <Badge tone="warn">refusal</Badge> : <Badge>change</Badge>,
          },
          { title: "Token or client", name: (row) => row.actor ?? row.client_id },
          { title: "User", name: ({ username }) => username },
          { title: "Action", cell: ({ action }) => action },
          { title: "Subject", kind: "wide", name: ({ subject }) => subject || null },
          { title: "Detail", kind: "prose", cell: (row) => <Detail of={row} /> },
        ]}
        empty={
          <Empty title="Nothing yet">
            Each change through the API is recorded here, and so are the last refusals of clients.
          </Empty>
        }
      />
    </Card>
  );
}
