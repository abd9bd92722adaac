// One client: its connection, its queue, why it last left, and its subscriptions.
import { change, find, path } from "../../api/client";
import { usePages, usePoll } from "../../api/poll";
import type { Client, Subscription } from "../../api/types";
import { ask } from "../../parts/dialog";
import { AdminButton } from "../../parts/form";
import { apiDuration, bytes, plural, words } from "../../parts/format";
import { Facts, Panel, Part } from "../../parts/layout";
import { linkHere, linkTo } from "../../parts/location";
import { DISCONNECTS } from "../../parts/reasons";
import { Empty, Loaded, Note } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Count, Name } from "../../parts/text";

export function Presence({ client: { connected, has_session } }: { client: Client }) {
  return (
    <>
      <span class={connected ? "dot good" : "dot"} />
      {connected ? "Connected" : has_session ? "Away" : "Gone"}
    </>
  );
}

function askToDisconnect({ id }: Client) {
  ask({
    title: "Disconnect this client?",
    body: (
      <p>
        <Name text={id} /> loses its connection, and may connect again. A persistent session stays.
      </p>
    ),
    verb: "Disconnect",
    isDestructive: true,
    act: () => change("DELETE", path`clients/${id}`).then(() => `Disconnected ${id}`),
  });
}

function askToEnd({ id, subscriptions, queued_messages: queued }: Client) {
  ask({
    title: "End this session?",
    body: (
      <p>
        <Name text={id} /> is disconnected, and loses {plural(subscriptions, "subscription")} and{" "}
        {plural(queued, "queued message")}. This cannot be undone.
      </p>
    ),
    verb: "End session",
    isDestructive: true,
    act: () =>
      change("DELETE", path`clients/${id}?purge=true`).then(() => `Ended the session of ${id}`),
  });
}

function Subscriptions({ id }: { id: string }) {
  const pages = usePages<Subscription>(path`clients/${id}/subscriptions`, 20, 5000);
  return (
    <Part title="Subscriptions">
      <PagedTable
        label="Subscriptions"
        pages={pages}
        columns={[
          { title: "Filter", kind: "wide", name: ({ filter }) => filter },
          { title: "QoS", kind: "number", cell: ({ qos }) => qos },
        ]}
        empty={<p class="faint">None</p>}
      />
    </Part>
  );
}

function Details({ client }: { client: Client }) {
  const { id, username, profile, connected, last_disconnect: why } = client;
  const expiry = client.session_expiry;
  const facts = {
    State: <Presence client={client} />,
    User: username === null ? "Anonymous" : <Name text={username} />,
    Profile: profile ? (
      <a href={linkTo("access", { tab: "profiles", name: profile })}>{profile}</a>
    ) : undefined,
    Address: connected && <Name text={client.address} />,
    Protocol: connected && `MQTT ${client.protocol}`,
    "Keep-alive": connected && apiDuration(client.keep_alive ?? ""),
    "Session expiry": client.has_session && (expiry === null ? "Never" : apiDuration(expiry)),
    Shard: client.shard,
    Queue: `${plural(client.queued_messages, "message")}, ${bytes(client.queued_bytes)}`,
    Dropped: <Count of={client.dropped} tone="warn" />,
  };
  return (
    <>
      {why && (
        <Note tone={connected || why === "client_disconnected" ? "plain" : "warn"}>
          <b>Last disconnect: {words(why)}.</b> {DISCONNECTS[why]}
        </Note>
      )}
      <Facts of={facts} />
      <a href={linkTo("access", { tab: "explain", client_id: id, username })}>
        Check what it may do
      </a>
      {client.has_session && <Subscriptions id={id} />}
    </>
  );
}

export function ClientPanel({ id }: { id: string }) {
  const found = usePoll(id, (signal) => find<Client>(path`clients/${id}`, signal));
  const client = found.data;
  const actions = client?.has_session && (
    <>
      <AdminButton isDisabled={!client.connected} onClick={() => askToDisconnect(client)}>
        Disconnect
      </AdminButton>
      <AdminButton look="danger" onClick={() => askToEnd(client)}>
        End session
      </AdminButton>
    </>
  );
  const unknown = (
    <Empty title="The broker does not know this client">
      It has no session, and is not among the last that left. If it was refused, see the{" "}
      <a href={linkTo("access", { tab: "explain" })}>recent refusals</a>.
    </Empty>
  );
  return (
    <Panel title={<Name text={id} />} closed={linkHere({ id: null })} actions={actions}>
      <Loaded from={found}>{(data) => (data ? <Details client={data} /> : unknown)}</Loaded>
    </Panel>
  );
}
