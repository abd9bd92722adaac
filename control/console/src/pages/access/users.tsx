// The users who may connect.
import { change, find, path, requireUnused } from "../../api/client";
import { ONCE, useGet, usePages, usePoll, useSettled } from "../../api/poll";
import type { List, NamedProfile, User } from "../../api/types";
import { DeleteButton } from "../../parts/deletion";
import { notify } from "../../parts/dialog";
import { AdminButton, Field, Form, jsonIn, Search, type Values } from "../../parts/form";
import { Card, Panel } from "../../parts/layout";
import { go, linkHere, linkTo, usePlace } from "../../parts/location";
import { Empty, Loaded, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Name } from "../../parts/text";

function UserForm({ user, isFirst }: { user?: User; isFirst?: boolean }) {
  const listed = useGet<List<NamedProfile>>("profiles?limit=1000", ONCE).data?.items ?? [];
  const profile = user?.profile ?? "default";
  const attributes = user?.attributes ?? {};

  async function save(values: Values) {
    const name = user?.name ?? values("name");
    if (!user) await requireUnused(path`users/${name}`);
    await change("PUT", path`users/${name}`, {
      password: values("password") || null,
      profile: values("profile"),
      attributes: jsonIn(values, "attributes"),
    });
    notify(`Saved the user ${name}`);
    go(linkTo("access", { tab: "users" }));
  }
  const remove = user && (
    <DeleteButton noun="user" name={user.name} route={path`users/${user.name}`}>
      Their clients are disconnected, and their sessions end.
    </DeleteButton>
  );
  return (
    <Form onSubmit={save} verb="Save" needsAdmin buttons={remove}>
      {isFirst && (
        <Note tone="warn">
          The first user ends anonymous access on loopback, unless the listener has allow_anonymous.
          Such clients will be disconnected.
        </Note>
      )}
      {!user && <Field label="Name" name="name" isRequired />}
      <Field
        label="Password"
        name="password"
        type="password"
        hint={
          user?.has_password
            ? "Leave it empty to keep the present one. A new one disconnects the user."
            : "Without one, the user needs a certificate."
        }
      />
      <Field
        label="Profile"
        name="profile"
        options={[...new Set([...listed.map(({ name }) => name), profile])]}
        initial={profile}
      />
      <Field
        label="Attributes"
        name="attributes"
        rows={4}
        placeholder={'{"site": "north"}'}
        initial={Object.keys(attributes).length > 0 ? JSON.stringify(attributes, null, 2) : ""}
        hint={'A profile reads them as ${attr("site")}.'}
      />
    </Form>
  );
}

function UserPanel({ name }: { name: string }) {
  const found = usePoll(name, (signal) => find<User>(path`users/${name}`, signal), ONCE);
  const actions = found.data && <a href={linkTo("clients", { username: name })}>Their clients</a>;
  return (
    <Panel title={<Name text={name} />} closed={linkHere({ name: null })} actions={actions}>
      <Loaded from={found}>
        {(user) => (user ? <UserForm user={user} /> : <Empty title="No user has this name" />)}
      </Loaded>
    </Panel>
  );
}

export function Users() {
  const { query } = usePlace();
  const name = useSettled(query.name);
  const pages = usePages<User>("users", 100, 10_000);
  const actions = (
    <>
      <Search label="Go to a user by name" parameter="name" also={{ new: null }} />
      <AdminButton onClick={() => go(linkHere({ new: 1, name: null }))}>New user</AdminButton>
    </>
  );
  return (
    <div class="split">
      <Card title="Users" actions={actions} isFlush>
        <PagedTable
          label="Users"
          pages={pages}
          keyOf={(user) => user.name}
          link={(user) => linkHere({ name: user.name, new: null })}
          chosen={query.name}
          columns={[
            { title: "Name", kind: "wide", name: (user) => user.name },
            { title: "Profile", name: (user) => user.profile },
            {
              title: "Signs in with",
              cell: (user) => (user.has_password ? "Password" : "Certificate"),
            },
            {
              title: "Attributes",
              kind: "wide",
              name: ({ attributes }) =>
                Object.entries(attributes)
                  .map((pair) => pair.join("="))
                  .join(" ") || null,
            },
          ]}
          empty={
            <Empty title="No users yet">
              A user has a password and a profile, which says what its clients may do.
            </Empty>
          }
        />
      </Card>
      {query.new !== undefined ? (
        <Panel title="New user" closed={linkHere({ new: null })}>
          <UserForm isFirst={pages.data?.items.length === 0} />
        </Panel>
      ) : (
        query.name !== undefined && name !== undefined && <UserPanel key={name} name={name} />
      )}
    </div>
  );
}
