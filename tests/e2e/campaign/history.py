"""What a run has recorded, and the check of it. A message is its key and its number, from 0."""
import collections
import dataclasses
import re

CLAIM = re.compile(r"acknowledging for (.+) in epoch (\d+)$")


@dataclasses.dataclass
class History:
    sent: dict  # By key: how many.
    acknowledged: dict  # By key: the numbers.
    stored: list  # For each partition: its messages at the end, in order.
    consumed: list  # What the subscription delivered, in order.
    logs: list  # For each run of each node: its name, and its lines.


def _check_sequence(history, messages, where):
    """A message may come again, as QoS 1 allows. Its first coming must be in order."""
    seen = collections.defaultdict(set)
    highest = collections.defaultdict(lambda: -1)
    findings = {}
    for key, number in messages:
        if number >= history.sent.get(key, 0):
            findings.setdefault(("invented", key), f"invented: {key} {number} {where}")
        if number not in seen[key] and number < highest[key]:
            findings.setdefault(("order", key),
                                f"out of order: {key} {number} after {highest[key]} {where}")
        seen[key].add(number)
        highest[key] = max(highest[key], number)
    for key, numbers in history.acknowledged.items():
        if lost := set(numbers) - seen[key]:
            findings["lost", key] = f"lost: {len(lost)} of {key}, from {min(lost)}, {where}"
    return list(findings.values())


def leaders_by_epoch(history):
    leaders = collections.defaultdict(list)
    for node, lines in history.logs:
        for claim in filter(None, map(CLAIM.search, lines)):
            leaders[claim.groups()].append(node)
    return leaders


def check(history):
    """The findings, each a line."""
    stored = [message for partition in history.stored for message in partition]
    homes = collections.Counter(key for partition in history.stored
                                for key in {key for key, _ in partition})
    return [*_check_sequence(history, stored, "in the stream"),
            *_check_sequence(history, history.consumed, "at the consumer"),
            *(f"split: {key} is in {count} partitions"
              for key, count in homes.items() if count > 1),
            *(f"two leaders: {nodes} for {unit} in epoch {epoch}"
              for (unit, epoch), nodes in leaders_by_epoch(history).items() if len(nodes) > 1)]
