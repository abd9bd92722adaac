// The last messages that broke an enforced event.
import { withQuery } from "../../api/client";
import { usePages } from "../../api/poll";
import type { Violation } from "../../api/types";
import { showDialog } from "../../parts/dialog";
import { Card, Facts } from "../../parts/layout";
import { linkHere, linkTo, usePlace } from "../../parts/location";
import { PayloadBlock } from "../../parts/payload";
import { Empty, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Badge, Name, Time, visible } from "../../parts/text";

const outcomeOf = ({ rejected }: Violation) =>
  rejected ? <Badge tone="bad">rejected</Badge> : <Badge tone="warn">let through</Badge>;

function showViolation(violation: Violation) {
  const { time, event, client_id: id, topic, part, detail } = violation;
  const facts = {
    Time: <Time at={time} />,
    Event: <a href={linkTo("catalog", { tab: "events", name: event })}>{event}</a>,
    Client: id ? (
      <a href={linkTo("clients", { id })}>
        <Name text={id} />
      </a>
    ) : undefined,
    Outcome: outcomeOf(violation),
  };
  showDialog(
    <Name text={topic} />,
    <>
      <Note tone="warn">
        <b>The {part} is wrong:</b> {visible(detail)}
      </Note>
      <Facts of={facts} />
      <PayloadBlock of={violation} />
    </>,
  );
}

export function Violations() {
  const { event } = usePlace().query;
  const all = event !== undefined && <a href={linkHere({ event: null })}>Show all</a>;
  return (
    <Card title={`Recent violations${event ? ` of ${event}` : ""}`} actions={all} isFlush>
      <PagedTable
        label="Violations"
        pages={usePages<Violation>(withQuery("violations", { event }), 50)}
        onOpen={showViolation}
        columns={[
          { title: "Time", cell: ({ time }) => <Time at={time} /> },
          { title: "Event", cell: (row) => row.event },
          { title: "Outcome", cell: outcomeOf },
          { title: "Client id", name: ({ client_id: id }) => id || null },
          { title: "Topic", kind: "topic", name: ({ topic }) => topic },
          { title: "What is wrong", kind: "prose", cell: ({ detail }) => visible(detail) },
        ]}
        empty={
          <Empty title="No violations">
            Only events that are enforced with warn or reject are checked.
          </Empty>
        }
      />
    </Card>
  );
}
