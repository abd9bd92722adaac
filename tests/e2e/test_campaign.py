"""The fault campaign. SWITCHYARD_SEED, SWITCHYARD_ROUNDS and SWITCHYARD_REST vary it."""
import dataclasses

import pytest

from campaign import faults
from campaign.history import History, check
from campaign.session_history import Flow, SessionHistory, check_repeats, check_sessions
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


def flows(qos=1, **fields):
    sound = {"sent": 3, "acknowledged": [0, 1], "received": [0, 1]}
    return {"flows": {"p": Flow("r", qos, **sound | fields)}}


SOUND_SESSIONS = SessionHistory(
    **flows(received=[0, 1, 1, 2], resent=[1], came_back=[1]),
    resumptions=[("r", True, True), ("v", False, False)],
    wills_due={"dead": (1, 1), "late": (0, 1), "back": (0, 0)}, wills=["dead", "late"],
    retained_due={"kept": ["new"], "gone": [""], "doubtful": ["old", ""]},
    retained={"a": {"kept": "new"}, "b": {"kept": "new", "doubtful": "old"}})


@pytest.mark.parametrize("change, finding", [
    ({}, None),
    (flows(received=[0, 2]), "lost: 1 of p in the session r, from 1"),
    (flows(2, received=[0, 1, 0]), "doubled: 1 of p in the session r, from 0"),
    (flows(received=[0, 1, 3]), "invented: 1 of p in the session r, from 3"),
    (flows(received=[0, 1, 1], came_back=[1]), "repeated: 1 of p in the session r, from 1"),
    ({"resumptions": [("r", True, False)]}, "missing session: r"),
    ({"resumptions": [("v", False, True)]}, "ended session: v"),
    ({"wills": []}, "missing will: dead"),
    ({"wills": ["dead", "dead"]}, "doubled will: dead"),
    ({"wills": ["dead", "back"]}, "wrong will: back"),
    ({"wills": ["dead", "stranger"]}, "wrong will: stranger"),
    ({"retained": {"a": {}}}, "wrong retained value: kept is '' on a"),
    ({"retained": {"a": {"kept": "new", "gone": "old"}}},
     "wrong retained value: gone is 'old' on a"),
])
def test_the_checker_finds_each_breach_of_a_session(change, finding):
    history = dataclasses.replace(SOUND_SESSIONS, **change)
    assert check_sessions(history) + check_repeats(history) == ([finding] if finding else [])


def test_nothing_acknowledged_is_lost_under_faults(tmp_path):
    if refusal := enter_test_network():
        pytest.skip(refusal)
    assert faults.run(tmp_path) == []
