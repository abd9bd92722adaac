"""$SYS and the admin port."""

import json
import re
import stat

import pytest

from harness import wire
from harness.admin import BAD_PASSWORD, Admin, log_in
from harness.programs import SWITCHYARD, output_of

SYS_NAMES = {"version", "uptime", "clients/connected", "clients/total", "messages/received",
             "messages/sent", "bytes/received", "bytes/sent", "subscriptions/count",
             "retained messages/count"}


def version():
    return output_of(SWITCHYARD, "--version").decode().split()[1]


def test_sys_has_mosquittos_common_names(broker):
    client = broker.paho().subscribe("$SYS/broker/#")
    values = {}
    while not SYS_NAMES <= values.keys():
        message = client.message()
        values[message.topic.removeprefix("$SYS/broker/")] = message.payload.decode()
    assert values.pop("version") == f"switchyard version {version()}"
    assert re.fullmatch(r"\d+ seconds", values.pop("uptime"))
    assert all(value.isdigit() for value in values.values()), values


def test_sys_follows_the_number_of_clients(any_broker):
    for _ in range(4):
        any_broker.raw()
    client = any_broker.paho().subscribe("$SYS/broker/clients/connected")
    assert all(int(message.payload) < 5 for message in client.messages_until(b"5"))


def test_clients_cannot_publish_under_sys(broker):
    subscriber = broker.raw().subscribe("$SYS/broker/claim").subscribe("end")
    publisher = broker.raw()
    assert publisher.publish("$SYS/broker/claim", b"false") == wire.NOT_AUTHORIZED
    publisher.publish("end")
    assert subscriber.message().topic == "end"


def test_healthz_needs_no_token(broker):
    response = broker.get("/healthz")
    assert (response.status, json.loads(response.text)) == (200, {"status": "ok"})


def test_metrics_count_the_traffic_and_name_no_client_or_topic(broker):
    subscriber = broker.paho("private-reader").subscribe("private-topic/#", 1)
    broker.paho("private-writer").publish_all([("private-topic/a", b"private")] * 5, 1, True)
    subscriber.messages(5)
    for name, value in {"clients_connected": 2, "sessions": 2, "subscriptions": 1,
                        "connects_total": 2, "retained_messages": 1,
                        "messages_received_total": 5, "messages_sent_total": 5}.items():
        broker.wait_for_metric(name, value)
    assert broker.metric("build_info", io=broker.backend.name) == 1
    assert "private" not in broker.get("/metrics").text


def test_metrics_are_in_prometheus_text_format(any_broker):
    response = any_broker.get("/metrics")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    declared = re.findall(r"^# TYPE (\w+) (?:counter|gauge)$", response.text, re.MULTILINE)
    for name in re.findall(r"^# TYPE (\w+) histogram$", response.text, re.MULTILINE):
        declared += [f"{name}_{part}" for part in ("bucket", "sum", "count")]
    samples = [re.fullmatch(r'((\w+)(\{\w+="[^"]*"(,\w+="[^"]*")*\})?) [\d.e+-]+', line)
               for line in response.text.splitlines() if not line.startswith("#")]
    assert samples and all(samples), response.text
    assert sorted(declared) == sorted({sample[2] for sample in samples})
    assert len({sample[1] for sample in samples}) == len(samples)


def test_metrics_count_the_control_plane_and_pass_promtool(any_broker):
    admin = Admin(any_broker)
    admin.put("users/private-user", {"password": "private-word"})
    admin.get("users/private-stranger", expect=404)
    log_in(any_broker, "private-user", "private-word")
    log_in(any_broker, "private-user", "wrong", expect=BAD_PASSWORD)
    assert any_broker.metric("logins_total", result="accepted") == 1
    assert any_broker.metric("logins_total", result="refused") == 1
    assert any_broker.metric("admin_requests_total", code="4xx") == 1
    assert (any_broker.metric("users"), any_broker.metric("profiles")) == (1, 2)
    text = any_broker.get("/metrics").text
    assert "private" not in text
    output_of("promtool", "check", "metrics", stdin=text.encode())


def test_status_describes_the_broker_to_the_holder_of_the_token(broker):
    broker.raw().ping()
    response = broker.get("/v1/status", {"Authorization": f"Bearer {broker.token()}"})
    assert response.status == 200
    status = json.loads(response.text)
    assert (status["version"], status["io"]) == (version(), broker.backend.name)
    assert [shard["shard"] for shard in status["shards"]] == list(range(broker.shards))
    assert sum(shard["clients"] for shard in status["shards"]) == 1


@pytest.mark.parametrize("header", [None, "Bearer ", "Bearer {short}", "Bearer {short}x",
                                    "Bearer {token}0", "Basic {token}", "{token}"])
def test_status_is_refused_without_the_token(any_broker, header):
    token = any_broker.token()
    headers = {"Authorization": header.format(token=token, short=token[:-1])} if header else {}
    response = any_broker.get("/v1/status", headers)
    assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "admin.token" in json.loads(response.text)["detail"]


def test_the_token_is_for_the_owners_eyes_only(any_broker):
    assert stat.S_IMODE((any_broker.data_dir / "admin.token").stat().st_mode) == 0o600
    assert len(any_broker.token()) >= 32
    any_broker.stop()
    assert any_broker.log.containing(any_broker.token()) == []


def test_an_unknown_route_is_not_found(any_broker):
    response = any_broker.get("/nowhere")
    assert (response.status, json.loads(response.text)["status"]) == (404, 404)
