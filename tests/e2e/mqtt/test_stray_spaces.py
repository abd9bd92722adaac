"""A filter with a stray space is refused wherever a rule is written, and fails closed if stored."""

import contextlib
import json
import sqlite3

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import error_of, run
from harness.waiting import wait_until

STRAY, ESCAPED = "logistics/*/crew/> ", "logistics/*/crew/>\\ "
CAUSE = "starts or ends with white space"


def profile(denial):
    return {"publish": {"allow": ["#"], "deny": [denial]}, "subscribe": {"allow": ["#"]}}


def link(broker, **lists):
    return {"url": f"mqtt://{broker.address}", "mode": "bridge", **lists}


@pytest.mark.parametrize("path, body_of", [
    ("profiles/p", lambda _, text: profile(text)),
    ("profiles/p", lambda _, text: {"subscribe": {"otherwise": {"allow": [text]}}}),
    ("config?dry_run=true", lambda _, text: {"profiles": {"p": profile(text)}}),
    ("links/l", lambda broker, text: link(broker, export={"deny": [text]})),
    ("links/l", lambda broker, text: link(broker, **{"import": {"deny": ["$smart/" + text]}})),
    ("views/v", lambda _, text: {"spec": "map a to b", "within": text}),
    ("streams/default/s", lambda _, text: {"topics": ["a", "!" + text]}),
], ids=["deny", "allow", "apply", "export", "import", "within", "topics"])
def test_it_is_refused_unless_it_is_escaped(shared, path, body_of):
    admin = Admin(shared)
    assert CAUSE in admin.put(path, body_of(shared, STRAY), expect=400)["detail"]
    admin.put(path, body_of(shared, ESCAPED))
    if not path.startswith("config"):
        admin.delete(path)


def test_the_command_line_and_the_initial_rules_refuse_it(shared, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(profile(STRAY)))
    assert CAUSE in error_of(*cli(shared, "profile", "set", "p", tmp_path / "p.json"))
    (tmp_path / "rules.json").write_text(json.dumps({"profiles": {"p": profile(STRAY)}}))
    result = run(*serve_command(AUTOMATIC, tmp_path / "data", "--initial-rules",
                                tmp_path / "rules.json"))
    assert result.returncode == 1 and CAUSE in result.stderr


def test_stored_rules_that_have_one_open_and_fail_closed(launch):
    far, near = launch(AUTOMATIC, shards=1), launch(AUTOMATIC, shards=1)
    admin = Admin(near)
    admin.put("profiles/anonymous", profile("logistics/*/crew/>@"))
    admin.put("links/l", link(far, export={"allow": ["#"], "deny": ["secret/>@"]}))
    admin.put("views/v", {"spec": "map a to b/c", "within": "b/>@"})
    admin.put("streams/default/s", {"topics": ["s/>@"]})
    near.stop()
    with contextlib.closing(sqlite3.connect(near.data_dir / "control.db")) as store, store:
        assert store.execute("UPDATE entries SET value = replace(value, '>@', '> ')"
                             " WHERE value LIKE '%>@%'").rowcount == 4

    near = launch(AUTOMATIC, shards=1, data_dir=near.data_dir)
    assert Admin(near).get("profiles/anonymous")["publish"]["deny"] == [STRAY]
    reader, writer = far.raw().subscribe("#"), near.raw()
    assert writer.publish("logistics/nl/crew/pay") == wire.NOT_AUTHORIZED
    wait_until(lambda: writer.publish("open/first"), lambda reason: reason == 0, "the link")
    for topic in "secret/plan", "a", "open/last":
        writer.publish(topic)
    assert [message.topic for message in reader.messages(3)] == ["open/first", "a", "open/last"]
