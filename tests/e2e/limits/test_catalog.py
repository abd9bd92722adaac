"""The limits of docs/catalog.md, docs/schemas.md and docs/lint.md."""

import json

import pytest

from harness.programs import SWITCHYARD, run
from limits.cap import DEFAULT_CAP, KIB, MIB, under_cap
from limits.trial import (Limit, Refused, call, compact, each, levels, listed, nested, population,
                          publish, publish_all, stored, text)


def enforced(event_of, good_of, bad_of):
    """Each message is a topic and a payload."""
    def trial(broker, amount):
        call(broker, "PUT", "config", {"events": {}})
        stored("events/e", lambda _: {"enforce": "reject", **event_of(amount)})(broker, amount)
        publish(broker.raw(), *good_of(amount))
        assert broker.raw().publish(*bad_of(amount)) in (0x90, 0x99)

    return trial


def schema(schema_of, good_of, bad_of):
    return enforced(lambda amount: {"template": "e/{id}", "schema": schema_of(amount)},
                    lambda amount: ("e/1", compact(good_of(amount))),
                    lambda amount: ("e/1", compact(bad_of(amount))))


def payload(rules, payload_of):
    def trial(broker, amount):
        call(broker, "PUT", "events/e",
             {"template": "e/{id}", "schema": rules, "enforce": "reject"})
        publish(broker.raw(), "e/1", payload_of(amount))

    return trial


def variables(count):
    return "e/" + "/".join(f"{{v{n}}}" for n in range(count))


def event_of_size(size, root="e"):
    """As the broker measures it, with every field."""
    values = [text(1000, f"{n}-") for n in range((size - 2000) // 1003)]
    event = {"template": root + "/{v}", "description": "", "owner": "",
             "levels": {"v": {"enum": values}}, "schema": None, "enforce": "off"}
    return event | {"description": text(size - len(compact(event)))}


def catalog_size(broker, size):
    events = {f"e{n}": event_of_size(MIB - 8 * KIB * (n == 0), f"e{n}") for n in range(32)}
    call(broker, "PUT", "config", {"events": events})
    call(broker, "PUT", "events/last", event_of_size(size - 32 * MIB + 8 * KIB))
    assert len(call(broker, "GET", "config")["events"]) == 33


def in_items(depth, core):
    return core if depth == 0 else {"items": in_items(depth - 1, core)}


def chained(broker, count):
    links = {f"{n}": {"allOf": [{"$ref": f"#/$defs/{n + 1}"}]} for n in range(count)}
    call(broker, "PUT", "config", {"events": {}})
    payload({"$ref": "#/$defs/0", "$defs": links | {f"{count}": {"type": "integer"}}},
            lambda _: b"1")(broker, count)


HEAD = "asyncapi: 3.0.0\ninfo: {title: t, version: '1'}\n"


def imported(document_of):
    def trial(broker, amount):
        call(broker, "POST", "asyncapi?force=true", {"document": document_of(amount)})
        assert [event["template"] for event in listed(broker, "events")] == ["a/b"]

    return trial


def padded_yaml(size):
    channels = "\nchannels: {c: {address: a/b}}"
    return text(size - len(channels), HEAD + "x-filler: ") + channels


def aliased_yaml(mib):
    """The anchor counts twice, since a copy of it is kept."""
    return (f"{HEAD}x-one: &one {text(MIB - KIB)}\nx-many: [{', '.join(['*one'] * (mib - 2))}]\n"
            "channels: {c: {address: a/b}}")


def marked_yaml(marks):
    return f"{HEAD}x-many: [[{'0,' * (marks - 4)}0]]\nx-gap: {text(8 * KIB)}\n" + (
        "channels: {c: {address: a/b}}")


def messages_yaml(count):
    messages = {f"m{n}": {"payload": {"const": n}} for n in range(count)}
    return HEAD + "channels: " + json.dumps({"c": {"address": "a/b", "messages": messages}})


def too_long(name_of):
    def trial(broker, amount):
        for finding in call(broker, "POST", "lint", {"topics": [name_of(amount)]})["findings"]:
            if finding["rule"] == "too-long":
                raise Refused(finding["message"])

    return trial


def fields(count, rule_of):
    return {"properties": {f"{n}": rule_of(n) for n in range(count)}}


@each(
    Limit("events", 10_000, population("events", "e{}".format, lambda n: {"template": f"e/{n}"}),
          "409 .*10000 events"),
    Limit("event bytes", MIB, stored("events/e", event_of_size), "400 .*1 MiB"),
    Limit("catalog bytes", 32 * MIB, catalog_size, "409 .*32 MiB"),
    Limit("template bytes", 1024,
          enforced(lambda size: {"template": text(size - 4) + "/{v}"},
                   lambda size: (text(size - 4) + "/1",), lambda size: (text(size - 4) + "/1/2",)),
          "400 template: .*1024"),
    Limit("template levels", 128,
          enforced(lambda count: {"template": variables(count - 1)},
                   lambda count: (levels(count, "e"),), lambda count: (levels(count - 1, "e"),)),
          "400 template: .*128 levels"),
    Limit("template patterns", 16,
          enforced(lambda count: {"template": variables(count),
                                  "levels": {f"v{n}": {"pattern": "e+"} for n in range(count)}},
                   lambda count: (levels(count + 1, "e"),),
                   lambda count: (levels(count, "e") + "/f",)), "400 template: .*16"),
    Limit("enum values", 10_000,
          enforced(lambda count: {"template": "e/{v}",
                                  "levels": {"v": {"enum": [str(n) for n in range(count)]}}},
                   lambda count: (f"e/{count - 1}",), lambda count: (f"e/{count}",)),
          "400 levels.v.enum: .*10000"),
    Limit("YAML bytes", 8 * MIB, imported(padded_yaml), "413 .*8 MiB"),
    Limit("MiB of YAML with aliases", 64, imported(aliased_yaml), "400 .*64 MiB"),
    # They are counted 4 KiB of text at a time.
    Limit("marks in a YAML value", 250_000, imported(marked_yaml), "413 .*250000 brackets",
          step=4 * KIB),
    Limit("messages of a channel", 256, imported(messages_yaml), "400 .*256 messages"),
    Limit("schema bytes", 256 * KIB,
          schema(lambda size: {"const": text(size - 12)}, lambda size: text(size - 12), text),
          "400 schema: .*256 KiB"),
    Limit("schema depth", 100,
          schema(lambda depth: in_items(depth - 1, {"const": 1}),
                 lambda depth: json.loads(nested(depth - 1)),
                 lambda depth: json.loads(nested(depth - 1, b"2"))), "400 schema: .*100 deep"),
    Limit("subschemas", 8192,
          schema(lambda count: {"anyOf": [{"const": n} for n in range(count - 1)]},
                 lambda count: count - 2, lambda count: count), "400 schema: .*8192 subschemas"),
    Limit("fields", 4096,
          schema(lambda count: fields(count, lambda n: {"const": n}),
                 lambda count: {f"{n}": n for n in range(count)},
                 lambda count: {f"{count - 1}": 0}), "400 schema: .*4096 fields"),
    Limit("schema patterns", 64,
          schema(lambda count: fields(count, lambda n: {"pattern": f"^{n}$"}),
                 lambda count: {f"{n}": f"{n}" for n in range(count)},
                 lambda count: {f"{count - 1}": ""}), "400 schema: .*64 different patterns"),
    Limit("pattern bytes", 2048,
          schema(lambda size: {"pattern": text(size)}, text, lambda size: text(size - 1)),
          "400 schema: .*2048 bytes"),
    Limit("payload bytes", 4 * MIB,
          payload({"items": {"const": 1}}, lambda size: b"[1".ljust(size % 2 + 3)
                  + b",1" * (size // 2 - 2) + b"]"), "0x99 .*limit is 4 MiB"),
    Limit("payload depth", 256, payload({"items": {"$ref": "#"}}, nested), "0x99 .*256 levels"),
    Limit("pairs of subschemas inside another", 511, chained, "0x99 .*1024 subschemas"),
    Limit("work on a payload", 1,
          payload({"items": {"allOf": [{"minimum": 0}] * 4000}}, lambda n: compact([1] * n)),
          "0x99 .*too costly.* 78400 steps", step=99),
    Limit("bytes of a linted name", 250, too_long(text), "250"),
    Limit("levels of a linted name", 128, too_long(lambda count: levels(count, "")), "128"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


def test_a_pattern_that_is_too_large_once_compiled_is_refused(capped):
    broker = capped()
    call(broker, "PUT", "events/a", {"template": "a", "schema": {"pattern": "[a-z]{1000}"}})
    with pytest.raises(Refused, match="400 schema.*(too large|KiB)"):
        call(broker, "PUT", "events/b", {"template": "b", "schema": {"pattern": r"\p{L}{1000}"}})


def test_the_last_violations_are_kept_with_the_start_of_their_payloads(capped):
    broker = capped(shards=1)
    call(broker, "PUT", "events/e", {"template": "e/{id}", "schema": False, "enforce": "warn"})
    publish_all(broker.raw(), ((f"e/{n}", text(249 + n).encode()) for n in range(9)))
    kept = {each["topic"]: each["payload"] for each in listed(broker, "violations?event=e")}
    assert kept == {f"e/{n}": text(min(249 + n, 256)) for n in range(1, 9)}


@pytest.mark.parametrize("most, file_of, names, refusal", [
    (32 * MIB, lambda size: b"a/b/docked/v1".ljust(size), "1 name", "larger than 32 MiB"),
    (1_000_000, lambda count: b"".join(b"a/b/docked/v1/%d\n" % n for n in range(count)),
     "1000000 names", "at most 1000000"),
], ids=["bytes", "names"])
def test_a_file_to_lint(tmp_path, most, file_of, names, refusal):
    def lint(amount):
        (tmp_path / "names").write_bytes(file_of(amount))
        return run(*under_cap(DEFAULT_CAP), SWITCHYARD, "lint", "--file", tmp_path / "names")

    assert lint(most).stdout.decode() == f"{names}: no findings\n"
    past = lint(most + 1)
    assert past.returncode == 2 and refusal in past.stderr
