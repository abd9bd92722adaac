"""The faults. Each lasts until the cluster has had to deal with it, and is then undone."""
import contextlib
import dataclasses
import json
import os
import random
import shutil

from campaign.history import check, leaders_by_epoch
from campaign.load import STREAM, Load
from campaign.racks import HUB, Racks
from campaign.session_history import check_sessions
from campaign.session_load import SessionLoad
from harness.programs import SWITCHYARD, output_of
from harness.waiting import wait_until


class Campaign:
    def __init__(self, racks, load, sessions, choices):
        self.racks = racks
        self.load = load
        self.sessions = sessions
        self.choices = choices
        self.failovers = []  # Seconds from a kill until the streams went on, and the sessions.

    def _await_down(self, victim, witness):
        wait_until(lambda: self.racks[witness].metric("cluster_node_up", node=victim),
                   lambda is_up: not is_up, f"the lease of {victim} to end")

    def kill(self, victim, *others):
        self.racks.kill(victim)
        mark = self.sessions.mark()
        self.failovers.append((self.load.await_progress(), self.sessions.await_roamers(mark)))
        self.racks.start(victim)

    def lose_disk(self, victim, *others):
        folder = self.racks[victim].data_dir
        self.racks.kill(victim)
        shutil.rmtree(folder)
        self.racks.start(victim)

    def restart(self, victim, *others):
        self.racks.stop(victim)
        self.load.await_progress()
        self.racks.start(victim)

    def kill_all(self, *names):
        for name in names:
            self.racks.kill(name)
        self.racks.start(names)

    def pause(self, victim, witness, other):
        with self.racks[victim].paused():
            self._await_down(victim, witness)
            self.load.await_progress(of_every_key=False)

    def isolate(self, victim, *others):
        """Its clients still reach it."""
        for other in others:
            self.racks.cut(victim, other)
            self.racks.cut(other, victim)
        self.racks.cut(victim, "etcd")
        self._await_down(victim, others[0])
        self.load.await_progress(of_every_key=False)

    def cut_one_way(self, victim, deaf, other):
        """All three keep their leases."""
        lost = self.racks[deaf].metric("cluster_connections_lost_total")
        self.racks.cut(victim, deaf)
        wait_until(lambda: self.racks[deaf].metric("cluster_connections_lost_total"),
                   lambda count: count > lost, f"{deaf} to miss {victim}")
        self.load.await_progress(of_every_key=False)

    def stop_etcd(self, *names):
        self.racks.etcd.close()
        for name in names:
            self.racks[name].wait_for_metric("cluster_etcd_up", 0)
        self.load.await_progress(of_every_key=False)
        self.racks.etcd.start()

    def damage(self, victim, *others):
        folder = self.racks[victim].data_dir
        self.racks.stop(victim)
        # Near where the scrubber begins, since it reads slowly.
        segment = min(folder.glob("log/stream-*"))
        data = bytearray(segment.read_bytes())
        data[data.index(b"....", self.choices.randrange(data.rindex(b"....", 0, 4 << 20)))] = 0
        segment.write_bytes(data)
        node, = self.racks.start(victim)
        node.log.wait_for("from the others")

    def strike(self, fault, names):
        print(fault, names[0], flush=True)
        self.load.is_calm = False
        with self.sessions.wills.at_stake():
            getattr(self, fault)(*names)
            self.racks.mend()
            self.racks.wait_until_whole()
            self.racks.wait_in_sync(STREAM)
            self.racks.wait_until_replicated()
        self.load.is_calm = True
        self.load.await_progress()
        self.sessions.await_progress()


FAULTS = ["kill", "kill_all", "pause", "isolate", "cut_one_way", "stop_etcd", "damage",
          "lose_disk", "restart"]


def every_fault(choices):
    """Each round has every fault once, in an order and on nodes that the seed gives."""
    for _ in range(int(os.environ.get("SWITCHYARD_ROUNDS", 1))):
        for fault in choices.sample(FAULTS, len(FAULTS)):
            yield fault, choices.sample("abc", 3)


def _compare_replicas(folders):
    """Of stopped nodes."""
    findings = []
    for folder in folders:
        output_of(SWITCHYARD, "storage", "verify", "--data-dir", folder)
    for name in {segment.name for folder in folders for segment in folder.glob("log/stream-*")}:
        copies = [folder / "log" / name for folder in folders]
        if len({copy.read_bytes().rstrip(b"\0") if copy.exists() else None for copy in copies}) > 1:
            findings.append(f"replicas differ: {name}")
    return findings


def run(folder, program=SWITCHYARD, plan=every_fault):
    """The plan gives each fault, and the nodes with its victim first. Returns the findings."""
    seed = int(os.environ.get("SWITCHYARD_SEED", 1))
    choices = random.Random(seed)
    with contextlib.closing(Racks(folder, "abc", program)) as racks:
        nodes = racks.start("abc")
        rest = float(os.environ.get("SWITCHYARD_REST", 0.05))
        racks.wait_until_replicated()
        with contextlib.closing(Load(racks, rest)) as load, \
                contextlib.closing(SessionLoad(racks, HUB, 4 * rest)) as sessions:
            campaign = Campaign(racks, load, sessions, choices)
            for fault, names in plan(choices):
                campaign.strike(fault, names)
            history, session_history = load.finish(), sessions.finish()
        racks.wait_in_sync(STREAM)
    (folder / "history.json").write_text(json.dumps(dataclasses.asdict(history)))
    (folder / "sessions.json").write_text(json.dumps(dataclasses.asdict(session_history)))
    epochs = len(leaders_by_epoch(history))
    assert epochs > len(history.stored), "no leader has changed"
    acknowledged = sum(map(len, history.acknowledged.values()))
    print(f"seed {seed}: {acknowledged} acknowledged, {sum(map(len, history.stored))} stored, "
          f"{len(history.consumed)} consumed, {epochs} epochs; {sessions.summary()}")
    for seconds in campaign.failovers:
        print("after a kill, streams went on in {:.1f} s and sessions in {:.1f} s".format(*seconds))
    return [*check(history), *check_sessions(session_history),
            *_compare_replicas([node.data_dir for node in nodes])]
