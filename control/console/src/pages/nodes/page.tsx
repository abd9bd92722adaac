// The nodes of the cluster, and what an operator can do to each.
import { change, path } from "../../api/client";
import { usePages } from "../../api/poll";
import type { Node as ClusterNode } from "../../api/types";
import { ask } from "../../parts/dialog";
import { AdminButton } from "../../parts/form";
import { count } from "../../parts/format";
import { Page } from "../../parts/layout";
import { Empty } from "../../parts/states";
import { PagedTable } from "../../parts/table";
import { Badge, Name } from "../../parts/text";

const TONES = { up: "good", down: "bad", draining: "warn", drained: "plain" } as const;

const ACTS = {
  Drain: {
    method: "POST",
    tail: "/drain",
    done: "Draining",
    effect:
      "Its replicas and sessions move to the other nodes, and its clients are disconnected over about twenty seconds. A drain that would leave a stream with fewer copies is refused: force that with the command line.",
  },
  Resume: {
    method: "POST",
    tail: "/resume",
    done: "Resumed",
    effect: "It takes clients and replicas again.",
  },
  Remove: {
    method: "DELETE",
    tail: "",
    done: "Removed",
    effect: "Its replicas are made anew on the other nodes.",
  },
} as const;

function Act({ node }: { node: ClusterNode }) {
  const verb = node.state === "down" ? "Remove" : node.draining ? "Resume" : "Drain";
  const { method, tail, done, effect } = ACTS[verb];
  const question = {
    title: (
      <>
        {verb} the node <Name text={node.name} />?
      </>
    ),
    body: <p>{effect}</p>,
    verb,
    isDestructive: verb !== "Resume",
    act: async () => {
      await change(method, path`nodes/${node.name}` + tail);
      return `${done} the node ${node.name}`;
    },
  };
  return <AdminButton onClick={() => ask(question)}>{verb}</AdminButton>;
}

const stateOf = ({ state, connected }: ClusterNode) =>
  state === "down" || connected ? (
    <Badge tone={TONES[state]}>{state}</Badge>
  ) : (
    <Badge tone="warn">out of reach</Badge>
  );

const nameOf = (node: ClusterNode) => (
  <>
    <Name text={node.name} />
    {node.self && <span class="faint"> · this one</span>}
    {node.runs_links && <span class="faint"> · runs the links</span>}
    {node.waiting_for.map((sentence) => (
      <div key={sentence} class="faint">
        {sentence}
      </div>
    ))}
  </>
);

export function Nodes() {
  return (
    <Page title="Nodes">
      <div class="card">
        <PagedTable
          label="Nodes"
          pages={usePages<ClusterNode>("nodes", 100)}
          keyOf={({ name }) => name}
          columns={[
            { title: "Node", kind: "wide", cell: nameOf },
            { title: "State", cell: stateOf },
            { title: "Address", kind: "wide", name: ({ address }) => address },
            { title: "Shards", kind: "number", cell: ({ shards }) => count(shards) },
            {
              title: "Clients",
              kind: "number",
              cell: ({ clients }) => (clients === null ? "" : count(clients)),
            },
            { title: "Leads", kind: "number", cell: ({ leads }) => count(leads) },
            { title: "Replicas", kind: "number", cell: ({ replicas }) => count(replicas) },
            { title: "Out of sync", count: (node) => node.out_of_sync, tone: "warn" },
            { title: "Action", cell: (node) => <Act node={node} /> },
          ]}
          empty={
            <Empty title="This broker stands alone">
              Brokers that are started with --etcd form a cluster, which replicates streams and
              outlasts the loss of a machine.
            </Empty>
          }
        />
      </div>
    </Page>
  );
}
