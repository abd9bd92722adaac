"""switchyard pub and sub."""

import socket

import pytest

from harness.backends import AUTOMATIC
from harness.programs import SWITCHYARD, error_of, output_of


@pytest.fixture
def closed_address():
    """A port that is ours, so that nothing else can listen on it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield "%s:%d" % holder.getsockname()


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_sub_prints_what_pub_sends_to_its_smart_filters(broker, qos):
    publish = [*broker.switchyard("pub"), "-q", qos]
    output_of(*publish, "-r", "ship/nl0/state", "listening")
    subscriber = broker.spawn(*broker.switchyard("sub"), "-q", qos, "-n", 2,
                              "ship/nl*/>", "!ship/nl13/>")
    subscriber.output.wait_for("listening")
    output_of(*publish, "ship/nl13/state", "excepted")
    output_of(*publish, "ship/nl42/state", "under way")
    assert subscriber.exit_code() == 0
    assert subscriber.output.all() == ["ship/nl0/state listening", "ship/nl42/state under way"]


@pytest.mark.parametrize("source", ["file", "stdin"])
def test_binary_payloads_pass_through_pub_and_sub_unchanged(any_broker, tmp_path, source):
    payload = bytes(range(256)) * 1024
    (tmp_path / "payload").write_bytes(payload)
    path, stdin = ("-", payload) if source == "stdin" else (tmp_path / "payload", b"")
    output_of(*any_broker.switchyard("pub"), "-q", 1, "-r", "blob", "-f", path, stdin=stdin)
    printed = output_of(*any_broker.switchyard("sub"), "-n", 1, "--payload-only", "blob")
    assert printed == payload + b"\n"


@pytest.mark.parametrize("arguments, named", [
    (["pub"], "TOPIC"),
    (["pub", "a/+", "b"], "wildcard"),
    (["pub", "", "b"], "topic"),
    (["pub", "a", "b", "-q", "3"], "--qos"),
    (["pub", "a", "b", "-f", "-"], "--file"),
    (["pub", "a", "-f", "no-such-file"], "no-such-file"),
    (["pub", "$SYS/broker/version", "b", "-q", "1"], "cannot publish under $SYS"),
    (["sub"], "FILTER"),
    (["sub", "a/#/b"], "column 3"),
    (["sub", "/".join(["a"] * 257)], "too many levels"),
    (["sub", "silence", "--timeout", "10ms"], "no message"),
], ids=lambda value: " ".join(value)[:30] if isinstance(value, list) else "")
def test_a_tool_that_fails_names_the_cause_in_one_line(any_broker, arguments, named):
    tool, *rest = arguments
    assert named in error_of(*any_broker.switchyard(tool), *rest)


@pytest.mark.parametrize("arguments", [["pub", "a"], ["sub", "a"], ["bench", "pairs"]],
                         ids=lambda arguments: arguments[0])
def test_a_tool_names_the_broker_that_it_cannot_reach(closed_address, arguments):
    line = error_of(SWITCHYARD, *arguments, "--broker", closed_address)
    assert closed_address in line and "Connection refused" in line


@pytest.mark.parametrize("tool", ["pub", "sub"])
def test_a_tool_passes_on_the_brokers_reason_for_refusing_it(launch, tool):
    broker = launch(AUTOMATIC, shards=1, public=True)
    assert "--allow-anonymous" in error_of(*broker.switchyard(tool), "a")


@pytest.mark.parametrize("qos", [0, 1])
@pytest.mark.parametrize("size", [2048, 32 << 20])
def test_pub_says_that_a_message_is_too_large(launch, qos, size):
    broker = launch(AUTOMATIC, "--max-packet-size", "1KiB", shards=1)
    line = error_of(*broker.switchyard("pub"), "a", "-q", qos, "-f", "-", stdin=bytes(size))
    assert "large" in line


def test_sub_says_that_the_broker_shut_down(any_broker):
    subscriber = any_broker.spawn(*any_broker.switchyard("sub"), "$SYS/broker/version")
    subscriber.output.wait_for("version")
    any_broker.stop()
    assert subscriber.exit_code() == 1
    line, = subscriber.errors.all()
    assert "0x8B" in line
