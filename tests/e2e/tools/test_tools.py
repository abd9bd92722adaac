"""switchyard pub, sub and bench."""

import json
import socket

import pytest

from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.programs import SWITCHYARD, error_of, output_of
from harness.streams import Stream

BRIEFLY = ["--scale", "0.01", "--seconds", "0.03", "--warm-up", "0", "--timeout", "30", "--json"]
# What each scenario counts.
SCENARIOS = {"pairs": "messages", "qos1": "messages", "fanin": "messages", "fanout": "messages",
             "wildcards": "messages", "devices": "messages", "latency": "messages",
             "subscribe": "filters", "idle": "connections"}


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
    (["bench", "sprint"], "sprint"),
    (["bench", "pairs", "--retain"], "--retain"),
    (["bench", "idle", "--through-view"], "--through-view"),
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


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_bench_runs_each_scenario_without_a_loss(broker, scenario):
    report = json.loads(output_of(*broker.switchyard("bench"), scenario, *BRIEFLY))
    assert report["scenario"] == scenario
    assert report[SCENARIOS[scenario]] > 0
    assert broker.metric("messages_dropped_total") == 0


def test_bench_speaks_mqtt_5_and_reads_the_brokers_memory(broker):
    report = json.loads(output_of(*broker.switchyard("bench"), "qos1", *BRIEFLY,
                                  "--mqtt-version", 5, "--pid", broker.pid))
    assert 0 < report["messages"] <= broker.metric("messages_sent_total")
    assert report["resident_bytes"] > 0


@pytest.mark.parametrize("words, directives, each", [
    ("fanin --through-view", "<path(1)>", 1),
    ("expand", "<path(1)>/<expand(/readings,/id)>", 10),
    ("expand --retain", "<path(1)>/<expand(/readings,/id)>", 10),
], ids=["path", "expand", "retained"])
def test_bench_checks_what_a_view_makes_of_its_messages(launch, words, directives, each):
    broker = launch(AUTOMATIC, shards=1)
    admin = Admin(broker)
    admin.put("views/bench", {"spec": f"map ?depot/ to fleet/{directives}"})
    report = json.loads(output_of(*broker.switchyard("bench"), *words.split(), *BRIEFLY))
    assert 0 < each * report["messages"] <= admin.get("views/bench")["published"]


def test_bench_gives_persistent_sessions_to_the_subscribers_alone(any_broker):
    report = json.loads(output_of(*any_broker.switchyard("bench"), "qos1", "--persistent",
                                  *BRIEFLY))
    assert report["messages"] > 0
    any_broker.wait_for_metric("sessions", report["subscribers"])


def test_bench_consumes_every_message_that_it_stored(any_broker):
    def bench(*words):
        return json.loads(output_of(*any_broker.switchyard("bench"), *words, *BRIEFLY))

    stream = Stream(any_broker, "bench/fleet", topics=["fleet/>"])
    stream.subscription("all")
    session = ["--persistent", "--filter", "fleet/#"]
    bench("consume", *session, "--messages", 0)
    stored = bench("ingest", "--messages", 2000)["acknowledged"]
    assert stream.status("next_offset") == [stored] and stored >= 2000
    for source in session, []:
        assert bench("consume", *source, "--messages", stored)["messages"] == stored
    lone = bench("commit")
    assert stream.status("next_offset") == [stored + lone["acknowledged"]]
    assert lone["latency_p50_us"] > 0


def test_bench_measures_the_bare_disk_and_leaves_nothing_there(tmp_path):
    report = json.loads(output_of(SWITCHYARD, "bench", "ingest", "--bare-disk", tmp_path, *BRIEFLY))
    assert report["messages"] >= report["publishers"] * report["window_messages"]
    assert not list(tmp_path.iterdir())
