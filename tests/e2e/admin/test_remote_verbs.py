"""The command line's verbs for the REST API."""

import functools
import json
import re

import pytest

from harness.admin import Admin, cli, log_in
from harness.programs import SWITCHYARD, error_of, output_of


@pytest.fixture(autouse=True)
def no_token_in_the_environment(monkeypatch):
    monkeypatch.delenv("SWITCHYARD_TOKEN", raising=False)


@pytest.fixture
def table(any_broker):
    """Runs a verb, and gives the words of each line."""
    def run(*words, stdin=b""):
        text = output_of(*cli(any_broker, *words), stdin=stdin).decode()
        return [line.split() for line in text.splitlines()]
    return run


@pytest.fixture
def answer(any_broker):
    return lambda *words: json.loads(output_of(*cli(any_broker, *words, "--json")))


def test_status_and_openapi(any_broker, table, answer):
    assert ["users", "0"] in table("status")
    any_broker.raw().ping()
    latency = {row[0]: " ".join(row[1:]) for row in table("status") if "latency" in str(row)}
    assert list(latency) == [f"latency.{name}.{share}" for name in ("commit", "turn")
                             for share in ("median", "p99")]
    assert re.fullmatch(r"under \d+us", latency["latency.turn.p99"])
    assert len(answer("status")["shards"]) == 2
    assert answer("openapi") == Admin(any_broker).description.document


def test_users_and_profiles(any_broker, table, answer):
    table("profile", "set", "p", "-", stdin=b'{"publish": {"allow": ["a/>"]}}')
    assert ["publish.allow", "a/>"] in table("profile", "get", "p")
    assert [row[0] for row in table("profile", "list")] == ["NAME", "anonymous", "default", "p"]
    table("user", "set", "--attribute", "a=b=c", "ü/1", "--profile", "p", "--attribute", "d=e")
    table("user", "set", "ü/1", "--password-stdin", "--attribute", "d=f", stdin=b"pass word\r\n")
    log_in(any_broker, "ü/1", "pass word")
    assert answer("user", "get", "ü/1") == {
        "name": "ü/1", "profile": "p", "attributes": {"a": "b=c", "d": "f"}, "has_password": True}
    assert ["rule", "a/>"] in table("explain", "publish", "a/b", "--username", "ü/1")
    table("user", "set", "ü/1", "--replace")
    assert table("user", "list")[1:] == [["ü/1", "default", "true", "-"]]
    assert table("user", "delete", "ü/1") == table("profile", "delete", "p") == []
    assert table("audit")[0][2] == "ACTOR"
    assert table("audit")[1][1:6] == ["change", "admin.token", "-", "profile.delete", "p"]


def test_export_and_apply(table, answer, tmp_path):
    document = answer("export")
    document["users"]["a"] = {"profile": "default", "attributes": {}}
    path = tmp_path / "rules.json"
    path.write_text(json.dumps(document, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert ["users.added", "a"] in table("apply", path, "--dry-run")
    assert answer("export")["users"] == {}
    table("apply", path)
    assert answer("export") == document


def test_a_list_follows_its_cursors(table):
    names = [f"u{number:05}" for number in range(10_001)]
    table("apply", "-", stdin=json.dumps({"users": dict.fromkeys(names, {})}).encode())
    assert [row[0] for row in table("user", "list")[1:]] == names


def test_clients_and_messages(any_broker, table, answer):
    name = "a/\x1b[2J\n\x9b\u202e"
    shown = r"a/\x1b[2J\x0a\u009b\u202e"
    client = any_broker.raw(name)
    assert table("client", "list", "--search", "a/")[1][0] == shown
    assert answer("client", "get", name)["id"] == name
    table("client", "subscribe", name, "t/+", "--qos", "1")
    assert table("client", "subscriptions", name)[1:] == [["t/+", "1"]]
    assert table("subscribers", "t/a")[1:] == [[shown, "t/+", "1"]]
    table("publish", "t/a", "[a,b]", "--retain", "--property", "k=v")
    table("publish", "t/b", "--file", "-", "--retain", stdin=b"\xff")
    assert client.payloads(2) == [b"[a,b]", b"\xff"]
    assert table("retained", "list")[1:] == [["t/a", "1", "[a,b]", "-"], ["t/b", "1", "-", "/w=="]]
    assert table("retained", "delete", "t/>") == [["removed", "2"]]
    table("client", "unsubscribe", name, "t/+")
    assert answer("client", "subscriptions", name) == {"items": [], "next": None}
    table("client", "disconnect", name, "--purge")
    assert table("client", "list")[1:] == []


def test_the_token_comes_from_a_file_then_the_environment_then_the_data_folder(
        any_broker, table, answer, tmp_path, monkeypatch):
    monkeypatch.setenv("SWITCHYARD_TOKEN", answer("token", "set", "t", "--role", "read")["token"])
    assert table("token", "list")[1][:2] == ["t", "read"]
    assert ["role", "read"] in table("token", "get", "t")
    assert "may only read" in error_of(*cli(any_broker, "token", "delete", "t"))
    path = tmp_path / "token"
    path.write_text(any_broker.token() + " \r\n", encoding="utf-8-sig")
    table("token", "delete", "t", "--token-file", path)
    assert "refuses the token in SWITCHYARD_TOKEN" in error_of(*cli(any_broker, "status"))


def test_a_failure_is_one_line_that_names_the_cause(any_broker, tmp_path):
    verb = functools.partial(cli, any_broker)
    (tmp_path / "wide").write_text("{}", encoding="utf-16")
    (tmp_path / "twice").write_text('{"type": "object", "not": {"type": "null"}, "not": {}}')
    for command, cause in [
        (verb("user", "get", "a\nb"), "there is no user"),
        (verb("user", "set", "a", "--profile", "none"), 'profile: there is no profile "none"'),
        (verb("user", "set", "a", "--attribute", "x"), "NAME=VALUE"),
        (verb("user", "set", "a", "--password", "x", "--password-stdin"), "not both"),
        (verb("publish", "t", "--qos", "high"), "not a whole number"),
        (verb("apply", tmp_path / "missing"), "No such file"),
        (verb("apply", "-"), "not JSON"),
        (verb("apply", tmp_path / "wide"), "save it as UTF-8"),
        (verb("event", "set", "e", "a/{b}", "--schema-file", tmp_path / "twice"),
         '"not" is given twice'),
        (verb("user", "get"), "NAME is required"),
        ([SWITCHYARD, "status", "--admin", any_broker.admin, "--data-dir", tmp_path],
         "--token-file"),
    ]:
        assert cause in error_of(*command)
    any_broker.stop()
    assert "cannot connect" in error_of(*verb("status"))
