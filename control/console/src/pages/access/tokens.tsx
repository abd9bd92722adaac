// The tokens of the API, and so of this console.
import { change, path, requireUnused } from "../../api/client";
import { usePages } from "../../api/poll";
import type { Token } from "../../api/types";
import { DeleteButton } from "../../parts/deletion";
import { ask, showDialog } from "../../parts/dialog";
import { AdminButton, Field } from "../../parts/form";
import { Card } from "../../parts/layout";
import { Empty } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Time } from "../../parts/text";

const ROLES = { read: "Read only", admin: "Admin: may change anything" };

function askToIssue() {
  ask({
    title: "New token",
    body: (
      <>
        <Field label="Name" name="name" isRequired />
        <Field label="Role" name="role" options={ROLES} />
      </>
    ),
    verb: "Issue",
    act: async (values) => {
      const route = path`tokens/${values("name")}`;
      await requireUnused(route);
      const issued = await change<Token & { token: string }>("PUT", route, {
        role: values("role"),
      });
      showDialog(
        `The token ${issued.name}`,
        <Field
          label="Secret"
          value={issued.token}
          hint="Copy it now. It is shown once."
          isReadOnly
        />,
      );
      return `Issued the token ${issued.name}`;
    },
  });
}

export function Tokens() {
  const revoke = ({ name }: Token) => (
    <DeleteButton noun="token" name={name} route={path`tokens/${name}`}>
      Whatever uses it is refused from now on.
    </DeleteButton>
  );
  return (
    <Card
      title="Tokens"
      actions={<AdminButton onClick={askToIssue}>New token</AdminButton>}
      isFlush
    >
      <PagedTable
        label="Tokens"
        pages={usePages<Token>("tokens", 100, 10_000)}
        keyOf={({ name }) => name}
        columns={[
          { title: "Name", kind: "wide", cell: ({ name }) => name },
          { title: "Role", kind: "wide", cell: ({ role }) => ROLES[role] },
          { title: "Issued", cell: ({ created }) => <Time at={created} /> },
          { title: "Revoke", kind: "number", cell: revoke },
        ]}
        empty={
          <Empty title="No tokens but admin.token">
            Give each person and program its own, so that the audit trail names them.
          </Empty>
        }
      />
    </Card>
  );
}
