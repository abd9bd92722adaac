"""The nodes are restarted in turn by SIGTERM, under the fault campaign's load."""
import contextlib

from campaign.history import check
from campaign.load import STREAM, Load
from campaign.session_history import check_repeats, check_sessions
from campaign.session_load import SessionLoad


def test_a_rolling_restart_loses_nothing_and_repeats_only_what_was_unacknowledged(cluster):
    cluster.start("abc")
    cluster.wait_until_replicated()
    with contextlib.closing(Load(cluster, 0.1)) as load, \
            contextlib.closing(SessionLoad(cluster, rest_seconds=0.1)) as sessions:
        for name in "abc":
            with sessions.wills.at_stake():
                mark = sessions.mark()
                cluster.stop(name)
                sessions.await_roamers(mark)
                cluster.start(name)
                cluster.wait_until_replicated()
                cluster.wait_in_sync(STREAM)
            sessions.await_progress()
        streams, history = load.finish(), sessions.finish()
    print(f"{sessions.summary()}; the longest pause of a session that fails over was "
          f"{sessions.longest_pause():.2f} s")
    assert check(streams) + check_sessions(history) + check_repeats(history) == []
