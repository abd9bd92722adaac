"""The catalog as AsyncAPI, out and in."""

import json
from pathlib import Path

import pytest

from harness.admin import Admin, cli
from harness.catalog import BAD_PAYLOAD, BAD_TOPIC, DOCKED, catalog_of, empty
from harness.programs import error_of, output_of

# Between them, they have all that AsyncAPI has no word for.
EVENTS = {
    "docked": DOCKED,
    "bare": {"template": "bare"},
    "odd.text": {"template": "a b/é?/100%/{x}", "description": "Two\nlines: \"<b>\"", "owner": "#1",
                 "levels": {"x": {"enum": ["1", "true", "-"], "null": "-"}}, "enforce": "warn"},
    "sentinel": {"template": "sentinel/{x}/and/{y}", "schema": True,
                 "levels": {"x": {"enum": ["a"], "null": "none"}, "y": {"type": "number"}}},
    "never": {"template": "never", "schema": False},
    "alias": {"template": "alias", "schema": {"$ref": "#/$defs/any", "$defs": {"any": True}}},
    "tree": {"template": "tree/{id}", "schema": {
        "$ref": "#/definitions/node",
        "definitions": {"node": {"properties": {"children": {"items": {"$ref": "#"}}}}}}},
    "recent": {"template": "recent", "schema": {
        "$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "urn:example:recent",
        "$defs": {"id": {"$anchor": "id", "type": "integer", "maximum": 18446744073709551617}},
        "prefixItems": [{"$ref": "#id"}], "dependentRequired": {"a": ["b"]},
        "properties": {"$ref": {"const": {"$ref": "nowhere"}}}}},
}

VERSION_2 = """\
asyncapi: 2.6.0
info: {title: Pumps, version: 1.0.0, contact: {name: waterworks}}
channels:
  plant/pump/started/v1/{site}/{pumpId}:
    description: A pump has started.
    parameters:
      site: {schema: {type: string, enum: [north, south]}}
      pumpId: {$ref: '#/components/parameters/pumpId'}
    subscribe:
      message: {$ref: '#/components/messages/started'}
components:
  parameters:
    pumpId: {schema: {type: integer}}
  messages:
    started:
      payload:
        required: [rpm]
        properties: {rpm: {$ref: '#/components/schemas/rpm'}}
  schemas:
    rpm: {type: integer, minimum: 0}
"""

VERSION_3 = """\
asyncapi: 3.0.0
info: {title: Pumps, version: 1.0.0, contact: {name: waterworks}}
channels:
  started:
    address: plant/pump/started/v1/{site}/{pumpId}
    description: A pump has started.
    parameters:
      site: {enum: [north, south]}
      pumpId: {}
    messages:
      started:
        payload:
          type: object
          required: [rpm]
          properties:
            rpm: &speed {type: integer, minimum: 0}
            target: *speed
"""


@pytest.fixture
def admin(shared):
    yield Admin(shared)
    empty(shared)


def parsed_by_the_reference_parser(text):
    return json.loads(output_of("node", Path(__file__).with_name("check_asyncapi.mjs"), stdin=text))


def import_text(broker, text, *flags):
    command = cli(broker, "catalog", "import", "-", "--json", *flags)
    return json.loads(output_of(*command, stdin=text if isinstance(text, bytes) else text.encode()))


def test_the_export_passes_the_reference_parser(shared, admin):
    admin.put("config", {"events": EVENTS})
    exported = output_of(*cli(shared, "catalog", "export"))
    parsed = parsed_by_the_reference_parser(exported)
    assert parsed["errors"] == []
    assert sorted(parsed["addresses"]) == sorted(
        event["template"].replace("?", "%3F") for event in EVENTS.values())
    assert parsed_by_the_reference_parser(exported.replace(b"{shipId}", b"{other}"))["errors"]


def test_export_then_import_gives_the_same_catalog(shared, admin):
    admin.put("config", {"events": EVENTS})
    before = catalog_of(admin)
    exported = output_of(*cli(shared, "catalog", "export"))
    assert import_text(shared, exported)["unchanged"] == len(EVENTS)
    admin.put("config", {"events": {}})
    answer = import_text(shared, exported)
    assert (sorted(answer["added"]), answer["notes"]) == (sorted(EVENTS), [])
    assert catalog_of(admin) == before


@pytest.mark.parametrize("document", [
    VERSION_2, VERSION_3, "\ufeff" + VERSION_3.replace("\n", "\r\n"),
    VERSION_3.replace("\n", "\r")], ids=["2", "3", "3-crlf", "3-cr"])
def test_an_imported_channel_is_enforced_as_the_document_says(shared, admin, document):
    assert len(import_text(shared, document, "--dry-run")["added"]) == 1
    assert catalog_of(admin) == {}
    name, = import_text(shared, document, "--enforce", "reject")["added"]
    event = admin.get(f"events/{name}")
    assert (event["description"], event["owner"]) == ("A pump has started.", "waterworks")
    shared.raw().subscribe("#")
    publisher = shared.raw()
    for site, rpm, reason in ("north", 0, 0), ("east", 0, BAD_TOPIC), ("north", -1, BAD_PAYLOAD):
        assert publisher.publish(f"plant/pump/started/v1/{site}/7", b'{"rpm":%d}' % rpm) == reason
    assert import_text(shared, document)["unchanged"] == 1


def test_a_document_that_cannot_be_taken_is_refused_whole_with_the_cause(shared, admin):
    second = VERSION_3 + "  second:\n    address: "
    for document, cause in [
        (VERSION_3.replace("3.0.0", "1.2.0"), "1.2.0"),
        ("openapi: 3.0.0\n", "asyncapi"),
        (VERSION_3.replace("[rpm]", "[rpm"), "line "),
        (VERSION_3.replace("  ", "\t"), "a tab"),
        (VERSION_3 + "x-many: [[" + "0," * 300_000 + "0]]\n", "one value in YAML may have"),
        (VERSION_3.replace("asyncapi: ", "asyncapi:\u00a0"), "no-break space"),
        (VERSION_2.replace("#/components/schemas/rpm", "common.yaml#/rpm"), "common.yaml"),
        (VERSION_2.replace("#/components/schemas/rpm", "#/components/schemas/none"), "none"),
        (second + "plant/pump/started/v1/{id}\n", "a root has one template"),
        (second + "plant.{site}.stopped\n", "channels.second"),
    ]:
        assert cause in error_of(*cli(shared, "catalog", "import", "-"), stdin=document.encode())
        assert catalog_of(admin) == {}
    answer = import_text(shared, second + "plant.{site}.stopped\n", "--skip-refused")
    assert answer["added"] == ["started"] and "second" in answer["notes"][0]
