"""What the clients with sessions, wills and retained values have recorded, and the check of it."""
import collections
import dataclasses
from dataclasses import field


@dataclasses.dataclass
class Flow:
    """The messages of one publisher, numbered from 0, for one reader or one shared group."""
    reader: str
    qos: int
    sent: int = 0
    acknowledged: list = field(default_factory=list)
    resent: list = field(default_factory=list)  # By the publisher, for lack of an answer.
    received: list = field(default_factory=list)
    # Those that came again after the broker had shown that it had read their PUBACK.
    came_back: list = field(default_factory=list)


@dataclasses.dataclass
class SessionHistory:
    flows: dict = field(default_factory=dict)  # By publisher.
    # For each CONNECT whose outcome is known: the client id, whether it should have found a
    # session, and whether it did.
    resumptions: list = field(default_factory=list)
    wills_due: dict = field(default_factory=dict)  # By client id: the least and the most.
    wills: list = field(default_factory=list)  # The client id of each that was published.
    retained_due: dict = field(default_factory=dict)  # By topic: the payloads that it may have.
    retained: dict = field(default_factory=dict)  # By node and topic, at the end.


def _summary(kind, items, where):
    return [f"{kind}: {len(items)} {where}, from {min(items)}"] if items else []


def _check_flow(publisher, flow):
    where = f"of {publisher} in the session {flow.reader}"
    counts = collections.Counter(flow.received)
    doubled = [number for number, count in counts.items() if count > 1 and flow.qos == 2]
    return [*_summary("lost", set(flow.acknowledged) - counts.keys(), where),
            *_summary("doubled", doubled, where),
            *_summary("invented", [number for number in counts if number >= flow.sent], where)]


def check_wills(history):
    counts = collections.Counter(history.wills)
    findings = []
    for client_id in sorted(history.wills_due.keys() | counts.keys()):
        least, most = history.wills_due.get(client_id, (0, 0))
        if not least <= counts[client_id] <= most:
            kind = "missing" if counts[client_id] < least else "doubled" if most else "wrong"
            findings.append(f"{kind} will: {client_id}")
    return findings


def check_retained(history):
    """No value counts as an empty one."""
    return [f"wrong retained value: {topic} is {values.get(topic, '')!r} on {node}"
            for node, values in history.retained.items()
            for topic in sorted(history.retained_due.keys() | values.keys())
            if values.get(topic, "") not in history.retained_due.get(topic, [""])]


def check_sessions(history):
    """The findings, each a line."""
    return [*(finding for each in history.flows.items() for finding in _check_flow(*each)),
            *sorted({f"missing session: {client_id}" if is_due else f"ended session: {client_id}"
                     for client_id, is_due, is_present in history.resumptions
                     if is_due != is_present}),
            *check_wills(history), *check_retained(history)]


def check_repeats(history):
    """After orderly stops, only what was unacknowledged may come again."""
    return [finding for publisher, flow in history.flows.items()
            for finding in _summary("repeated", set(flow.came_back) - set(flow.resent),
                                    f"of {publisher} in the session {flow.reader}")]
