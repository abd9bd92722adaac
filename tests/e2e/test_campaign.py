"""The fault campaign. SWITCHYARD_SEED, SWITCHYARD_ROUNDS and SWITCHYARD_REST vary it."""
import dataclasses

import pytest

from campaign import faults
from campaign.history import History, check
from harness.network import enter_test_network

CLAIM = 'warning acknowledging for partition 0 of "a/b" in epoch 2'
SOUND = History(sent={"k": 3}, acknowledged={"k": [0, 1]}, stored=[[("k", 0), ("k", 1), ("k", 0)]],
                consumed=[("k", 0), ("k", 1)], logs=[("a", [CLAIM]), ("b", [CLAIM + "3"])])


@pytest.mark.parametrize("change, finding", [
    ({}, None),
    ({"stored": [[("k", 0)]]}, "lost: 1 of k, from 1, in the stream"),
    ({"consumed": [("k", 1)]}, "lost: 1 of k, from 0, at the consumer"),
    ({"stored": [[("k", 1), ("k", 0)]]}, "out of order: k 0 after 1 in the stream"),
    ({"stored": [[("k", 0), ("k", 1), ("k", 3)]]}, "invented: k 3 in the stream"),
    ({"stored": [[("k", 0)], [("k", 1)]]}, "split: k is in 2 partitions"),
    ({"logs": [("a", [CLAIM]), ("b", [CLAIM])]},
     "two leaders: ['a', 'b'] for partition 0 of \"a/b\" in epoch 2"),
])
def test_the_checker_finds_each_kind_of_breach(change, finding):
    assert check(dataclasses.replace(SOUND, **change)) == ([finding] if finding else [])


def test_nothing_acknowledged_is_lost_under_faults(tmp_path):
    if refusal := enter_test_network():
        pytest.skip(refusal)
    assert faults.run(tmp_path) == []
