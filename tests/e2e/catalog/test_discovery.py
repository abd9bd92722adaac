"""Discovery and adoption, on the demo's fleet and on traffic of the test's own."""

import json
import re
from contextlib import closing
from pathlib import Path

from harness import manual, wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.catalog import BAD_TOPIC
from harness.programs import SWITCHYARD, Background, output_of
from harness.waiting import wait_until

FLEET = {
    "delivery/van/located/v1/+/+", "delivery/van/located/v2/+/+",
    "delivery/parcel/scanned/v1/+/+", "delivery/parcel/delivered/v1/+/+",
    "depot/chiller/measured/v1/+/+", "prod/gate_sensor/+/state",
    "board/temperature/updated/v1/+/+", "billing/invoice/failed/v1/+"}


def test_the_demo_fleets_templates_are_recovered_from_its_traffic_alone():
    command = SWITCHYARD, "demo", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"
    with closing(Background(*command)) as demo:
        flags = demo.output.wait_for("switchyard discovery list").split()[3:]
        folder = Path(flags[-1])
        assert demo.output.containing(
            f"http://{flags[1]}/#token={(folder / 'admin.token').read_text().strip()}")

        def verb(*words):
            return json.loads(output_of(SWITCHYARD, *words, *flags, "--json") or "null")

        for event in verb("event", "list")["items"]:
            verb("event", "delete", event["name"])
        found = wait_until(
            lambda: {each["filter"]: each for each in verb("discovery", "list")["items"]},
            lambda found: found.keys() == FLEET, "the fleet's templates")
        assert found["depot/chiller/measured/v1/+/+"]["template"].endswith("/{chillerId}")
        assert [each["filter"] for each in found.values() if each["is_reference"]] == [
            "board/temperature/updated/v1/+/+"]
        assert "environment-name" in [
            finding["rule"] for finding in found["prod/gate_sensor/+/state"]["findings"]]

        demo.process.terminate()
        assert demo.exit_code() == 0 and not folder.exists()


def test_an_adopted_template_is_known_by_its_own_names_and_enforced(any_broker):
    admin, publisher = Admin(any_broker), any_broker.raw()
    any_broker.raw().subscribe("#")
    publisher.send(*(wire.publish(f"shop/order/placed/v1/{region}/{1000 + number}", b"{}")
                     for number, region in enumerate(["east", "west"] * 10)))
    assert publisher.publish("shop/order/placed/v1/east/1000", b"{}") == 0
    found, = admin.items("discovery")
    assert (found["filter"], found["topics"], found["event"]) == (
        "shop/order/placed/v1/+/+", 20, None)
    assert sorted(found["variables"][0]["examples"]) == ["east", "west"] and found["rate"] > 0

    renamed = re.sub(r"{\w+}", "{region}", found["template"], count=1)
    event = json.loads(output_of(*cli(any_broker, "discovery", "adopt", renamed,
                                      "--enforce", "reject", "--json")))
    assert (event["name"], event["levels"]) == (
        found["suggested_name"], {"orderId": {"type": "integer"}})
    known, = admin.items("discovery")
    assert (known["template"], known["event"]) == (renamed, event["name"])
    assert [variable["name"] for variable in known["variables"]] == ["region", "orderId"]
    assert publisher.publish("shop/order/placed/v1/north/7") == 0
    assert publisher.publish("shop/order/placed/v1/north/seven") == BAD_TOPIC

    admin.post("discovery:adopt", {"template": renamed}, expect=409)
    assert admin.post("discovery:adopt", {"template": "a/{b}"}, expect=409)["field"] == "template"


def test_without_sampling_discovery_says_why_it_has_nothing(launch):
    admin = Admin(launch(AUTOMATIC, "--discovery-topics", "0", shards=2))
    assert "--discovery-topics" in admin.get("discovery", expect=409)["detail"]


def test_each_example_in_the_manual_prints_what_it_shows(any_broker):
    manual.follow("discovery.md", any_broker)
