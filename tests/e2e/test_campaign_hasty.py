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
    findings = faults.run(tmp_path, HASTY)
    assert any(each.startswith("lost: ") and "in the stream" in each for each in findings), findings
