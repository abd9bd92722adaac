// Reading a partition without consuming it.
import { withQuery } from "../../api/client";
import { ONCE, useGet } from "../../api/poll";
import type { List, StoredMessage, Stream } from "../../api/types";
import { Button, Field } from "../../parts/form";
import { Card } from "../../parts/layout";
import { amend, usePlace } from "../../parts/location";
import { MESSAGE_COLUMNS, showMessage } from "../../parts/payload";
import { Empty, Loaded } from "../../parts/states";
import { Table } from "../../parts/table";
import { Name } from "../../parts/text";

const PAGE = 20;

export function showStored(message: StoredMessage) {
  const { partition, offset, key, key_base64: base64, attempts, reason } = message;
  showMessage(message, {
    Partition: partition,
    Offset: offset,
    [base64 ? "Key, in Base64" : "Key"]: <Name text={base64 ?? key} />,
    Attempts: attempts,
    Reason: reason,
  });
}

export function Browser({ route, stream }: { route: string; stream: Stream }) {
  const { query } = usePlace();
  const partitions = stream.partition_status;
  const shown = partitions[Number(query.partition)] ?? partitions[0];
  const { partition = 0, first_offset: first = 0, next_offset: end = 0 } = shown ?? {};
  const asked = /^\d{1,15}$/.test(query.offset ?? "") ? Number(query.offset) : undefined;
  const offset = Math.max(asked ?? end - PAGE, first);
  // A page never changes, so it is read again only when it moves or grows.
  const limit = Math.max(Math.min(PAGE, end - offset), 1);
  const page = useGet<List<StoredMessage>>(
    withQuery(`${route}/messages`, { partition, offset, limit }),
    ONCE,
  );
  const after = (page.data?.items.at(-1)?.offset ?? end) + 1;

  const move = (title: string, to: number | null, isPossible: boolean) => (
    <Button onClick={isPossible ? () => amend({ offset: to }) : undefined}>{title}</Button>
  );
  const actions = (
    <div class="row inline">
      <Field
        label="Partition"
        options={partitions.map((each) => String(each.partition))}
        value={String(partition)}
        onInput={(chosen) => amend({ partition: chosen, offset: null })}
      />
      <Field
        label="From offset"
        type="number"
        placeholder="newest"
        value={query.offset ?? ""}
        onInput={(typed) => amend({ offset: typed || null })}
      />
      <div class="segments">
        {move("Oldest", first, offset > first)}
        {move("Earlier", Math.max(offset - PAGE, first), offset > first)}
        {move("Later", after, after < end)}
        {move("Follow", null, asked !== undefined)}
      </div>
    </div>
  );
  return (
    <Card title="Messages" actions={actions} isFlush>
      <Loaded from={page}>
        {({ items }) => (
          <Table
            label="Messages"
            rows={items}
            keyOf={(message) => String(message.offset)}
            onOpen={showStored}
            columns={[{ title: "Offset", cell: ({ offset }) => offset }, ...MESSAGE_COLUMNS]}
            empty={
              <Empty
                title={end > first ? "No message has that offset yet" : "This partition is empty"}
              />
            }
          />
        )}
      </Loaded>
    </Card>
  );
}
