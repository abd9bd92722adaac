"""switchyard bench."""

import html.parser
import json

import pytest

from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.certificates import Certificates
from harness.layers import write_config
from harness.programs import SWITCHYARD, error_of, output_of
from harness.streams import Stream

SMALL = ["--scale", "0.01", "--timeout", "30", "--json"]
UNTIMED = [*SMALL, "--warm-up", "0"]
BRIEFLY = [*UNTIMED, "--seconds", "0.03"]
# What each scenario counts.
SCENARIOS = {"subscribe": "filters", "idle": "connections", "connects": "connections",
             "retained-one": "lookups"} | dict.fromkeys(
    ["run", "pairs", "qos1", "fanin", "fanout", "wildcards", "devices", "latency", "gateways",
     "properties", "retain", "gateways-qos1", "shared", "persistent", "persistent-qos2", "large",
     "commands"], "messages")


def bench(broker, *words, port=None):
    address = f"{broker.host}:{port}" if port else broker.address
    return json.loads(output_of(SWITCHYARD, "bench", *words, "--broker", address))


def test_each_scenario_runs_without_a_loss_and_leaves_nothing_behind(broker):
    for scenario, counted in SCENARIOS.items():
        flags = UNTIMED if scenario in ("subscribe", "idle") else BRIEFLY
        report = bench(broker, scenario, *flags)
        assert report["scenario"] == scenario and report[counted] > 0
        broker.wait_for_metric("sessions", 0)
        broker.wait_for_metric("retained_messages", 0)
    assert broker.metric("messages_dropped_total") == 0


@pytest.mark.parametrize("words, shape, copies", [
    ("--publishers 3 --subscribers 2 --topics 5 --qos 2 --batch 7",
     {"publishers": 3, "subscribers": 2, "topics": 15, "qos": 2, "messages_per_write": 7}, 1),
    ("--subscribers 70 --topics 100 --payload-bytes 999", {"payload_bytes": 999}, 1),
    ("--publishers 2 --subscribers 3 --routing all --qos 1 --inflight 4", {"subscribers": 3}, 3),
    ("--publishers 2 --subscribers 2 --topics 9 --routing wildcard --interleave", {}, 1),
    ("--subscribers 4 --shared --qos 2 --persistent --mqtt-version 5", {"subscribers": 4}, 1),
    ("--properties --subscriber-version 3.1.1 --retain --window 5", {"window_messages": 5}, 1),
])
def test_the_flags_shape_the_traffic(any_broker, words, shape, copies):
    report = bench(any_broker, "run", *words.split(), *BRIEFLY)
    assert {key: report[key] for key in shape} == shape
    assert 0 < report["messages"] == any_broker.metric("messages_sent_total")
    if "--retain" not in words:
        assert report["messages"] == copies * any_broker.metric("messages_received_total")


@pytest.mark.parametrize("words, named", [
    ("sprint", "sprint"),
    ("idle --through-view", "--through-view does not apply to idle"),
    ("idle --seconds 1", "--seconds does not apply to idle"),
    ("ingest --rate 100", "--rate does not apply to ingest; it is for run, gateways"),
    ("expand --payload-bytes 99", "--payload-bytes does not apply"),
    ("pairs --inflight 5", "--inflight needs --qos"),
    ("pairs --keep", "--keep is for"),
    ("ingest --qos 0", "needs --qos 1"),
    ("properties --mqtt-version 3.1.1", "need --mqtt-version 5"),
    ("run --subscribers 8 --topics 4", "8 subscribers cannot divide 4 topics"),
    ("run --batch 9 --window 8", "--batch is more than"),
    ("run --publishers 9999 --topics 9999", "the most is 9000000"),
    ("shared --protocol nats", "needs MQTT"),
    ("run --max-latency 5", "--sweep"),
    ("run --report /no/such/folder/page.html", "cannot write the report"),
    ("run --websocket", "closed"),
])
def test_what_cannot_run_is_refused_in_one_line(any_broker, words, named):
    assert named in error_of(*any_broker.switchyard("bench"), *words.split())


def test_a_rate_holds_for_any_scenario(any_broker):
    report = bench(any_broker, "qos1", "--rate", 100, *UNTIMED, "--seconds", 0.2)
    assert 0 < report["messages"] <= 21


def test_it_speaks_mqtt_5_and_reads_the_brokers_memory(broker):
    report = bench(broker, "qos1", *BRIEFLY, "--mqtt-version", 5, "--pid", broker.pid)
    assert 0 < report["messages"] <= broker.metric("messages_sent_total")
    assert report["resident_bytes"] > 0


def test_it_runs_over_tls_and_websocket_and_resumes_sessions(launch, tmp_path):
    tls, websocket = {"tls": Certificates(tmp_path).table()}, {"protocol": "websocket"}
    broker = launch(AUTOMATIC, config=write_config(
        tmp_path / "switchyard.toml", AUTOMATIC.host, {}, tls, websocket, tls | websocket))
    _, secure, framed, both = broker.ports
    assert bench(broker, "websocket", *BRIEFLY, port=framed)["messages"] > 0
    assert bench(broker, "large", "--tls", "--websocket", *BRIEFLY, port=both)["messages"] > 0
    assert bench(broker, "fleet", *BRIEFLY, port=secure)["messages"] >= 100
    for flags, resumed in ([], 100), (["--no-resume"], 0):
        report = bench(broker, "storm", *flags, *UNTIMED, port=secure)
        assert (report["connections"], report["tls_resumed"]) == (100, resumed)


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_a_sweep_ends_where_latency_breaks_and_its_page_stands_alone(any_broker, tmp_path):
    path = tmp_path / "page.html"
    report = bench(any_broker, "run", "--sweep", "--rate", 500, "--max-latency", 0.001, *BRIEFLY,
                   "--username", "<script>", "--password", "hunter2", "--report", path)
    assert [(step["offered_per_second"], step["sustained"]) for step in report["steps"]] == [
        (500, False)]
    assert report["sustained_per_second"] == 0
    page = Page(path.read_text())
    assert page.tags.count("svg") == 2 and page.tags.count("polyline") == 5
    assert "script" not in page.tags and not {"src", "href"} & page.attributes
    assert "--username <script>" in page.text and "hunter2" not in page.text


@pytest.mark.parametrize("words, directives, each", [
    ("fanin --through-view", "<path(1)>", 1),
    ("expand", "<path(1)>/<expand(/readings,/id)>", 10),
    ("expand --retain", "<path(1)>/<expand(/readings,/id)>", 10),
], ids=["path", "expand", "retained"])
def test_it_checks_what_a_view_makes_of_its_messages(launch, words, directives, each):
    broker = launch(AUTOMATIC, shards=1)
    admin = Admin(broker)
    admin.put("views/bench", {"spec": f"map ?depot/ to fleet/{directives}"})
    report = bench(broker, *words.split(), *BRIEFLY)
    assert 0 < each * report["messages"] <= admin.get("views/bench")["published"]


def test_it_keeps_the_sessions_that_it_is_asked_to(any_broker):
    report = bench(any_broker, "qos1", "--persistent-subscribers", "--keep", *BRIEFLY)
    assert report["messages"] > 0
    any_broker.wait_for_metric("sessions", report["subscribers"])


def test_it_consumes_every_message_that_it_stored(any_broker):
    stream = Stream(any_broker, "bench/fleet", topics=["fleet/>"])
    stream.subscription("all")
    session = ["--persistent", "--filter", "fleet/#"]
    bench(any_broker, "consume", *session, "--messages", 0, *SMALL)
    stored = bench(any_broker, "ingest", "--messages", 2000, *SMALL)["acknowledged"]
    assert stream.status("next_offset") == [stored] and stored >= 2000
    for source in session, []:
        report = bench(any_broker, "consume", *source, "--messages", stored, *SMALL)
        assert report["messages"] == stored
    lone = bench(any_broker, "commit", *BRIEFLY)
    assert stream.status("next_offset") == [stored + lone["acknowledged"]]
    assert lone["latency_p50_us"] > 0


def test_it_measures_the_bare_disk_and_leaves_nothing_there(tmp_path):
    report = json.loads(output_of(SWITCHYARD, "bench", "ingest", "--bare-disk", tmp_path, *BRIEFLY))
    assert report["messages"] >= report["publishers"] * report["window_messages"]
    assert not list(tmp_path.iterdir())
