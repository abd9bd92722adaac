"""The campaign must fail a broker that acknowledges before it has replicated."""
import os

import pytest

from campaign import faults
from harness.network import enter_test_network
from harness.programs import SWITCHYARD

HASTY = f"{SWITCHYARD}_hasty"


def test_the_campaign_finds_what_a_hasty_leader_loses(tmp_path):
    if refusal := enter_test_network():
        pytest.skip(refusal)
    assert os.access(HASTY, os.X_OK), "build the target switchyard_hasty"
    # Each node in turn, since a hash decides which of them lead the sessions.
    findings = faults.run(tmp_path, HASTY,
                          lambda _: [("isolate", names) for names in ("abc", "bca", "cab")])
    for place in "in the stream", "in the session":
        assert any(each.startswith("lost: ") and place in each for each in findings), findings
