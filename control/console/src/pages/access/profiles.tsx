// The profiles, each edited as the JSON that the API takes.
import { change, path, requireUnused } from "../../api/client";
import { ONCE, useGet, usePages } from "../../api/poll";
import type { NamedProfile, TopicRules } from "../../api/types";
import { DeleteButton } from "../../parts/deletion";
import { notify } from "../../parts/dialog";
import { trimProfile } from "../../parts/filters";
import { AdminButton, Field, Form, jsonIn, type Values } from "../../parts/form";
import { Card, Panel } from "../../parts/layout";
import { go, linkHere, usePlace } from "../../parts/location";
import { Loaded } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Names } from "../../parts/text";

const BUILT_IN = ["default", "anonymous"];
const EXAMPLE = {
  publish: { allow: ["devices/${username}/>"] },
  subscribe: { allow: ["commands/${username}/>"] },
};

function ProfileForm({ profile }: { profile?: NamedProfile }) {
  async function save(values: Values) {
    const name = profile?.name ?? values("name");
    if (!profile) await requireUnused(path`profiles/${name}`);
    await change("PUT", path`profiles/${name}`, trimProfile(jsonIn(values, "rules") ?? {}));
    notify(`Saved the profile ${name}`);
    if (!profile) go(linkHere({ name, new: null }));
  }
  const remove = profile && !BUILT_IN.includes(profile.name) && (
    <DeleteButton noun="profile" name={profile.name} route={path`profiles/${profile.name}`}>
      This is refused while a user has it.
    </DeleteButton>
  );
  return (
    <Form onSubmit={save} verb="Save" needsAdmin buttons={remove}>
      {!profile && <Field label="Name" name="name" isRequired />}
      <Field
        label="Rules"
        name="rules"
        rows={20}
        initial={JSON.stringify(profile ? { ...profile, name: undefined } : EXAMPLE, null, 2)}
        hint="JSON with connect, publish, subscribe and limits. It applies at once to every client."
        isRequired
      />
    </Form>
  );
}

function ProfilePanel({ name }: { name: string }) {
  return (
    <Panel title={name} closed={linkHere({ name: null })}>
      <Loaded from={useGet<NamedProfile>(path`profiles/${name}`, ONCE)}>
        {(profile) => <ProfileForm profile={profile} />}
      </Loaded>
    </Panel>
  );
}

function Rules({ of: { allow = [], deny = [], otherwise } = {} }: { of?: TopicRules }) {
  return (
    <>
      <Names texts={allow} most={4} />
      {deny.length > 0 && (
        <div>
          <span class="bad">except</span> <Names texts={deny} most={4} />
        </div>
      )}
      {otherwise && (
        <div>
          <span class="faint">otherwise</span> <Rules of={otherwise} />
        </div>
      )}
    </>
  );
}

export function Profiles() {
  const { query } = usePlace();
  const create = (
    <AdminButton onClick={() => go(linkHere({ new: 1, name: null }))}>New profile</AdminButton>
  );
  return (
    <div class="split">
      <Card title="Profiles" actions={create} isFlush>
        <PagedTable
          label="Profiles"
          pages={usePages<NamedProfile>("profiles", 50, 10_000)}
          keyOf={({ name }) => name}
          link={({ name }) => linkHere({ name, new: null })}
          chosen={query.name}
          columns={[
            { title: "Name", cell: ({ name }) => name },
            { title: "May publish", kind: "prose", cell: (row) => <Rules of={row.publish} /> },
            { title: "May subscribe", kind: "prose", cell: (row) => <Rules of={row.subscribe} /> },
          ]}
        />
      </Card>
      {query.new !== undefined ? (
        <Panel title="New profile" closed={linkHere({ new: null })}>
          <ProfileForm />
        </Panel>
      ) : (
        query.name !== undefined && <ProfilePanel key={query.name} name={query.name} />
      )}
    </div>
  );
}
