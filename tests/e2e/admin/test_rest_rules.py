"""Users, passwords, profiles and tokens, and the store that keeps them."""

import base64
import contextlib
import hashlib
import json
import os
import sqlite3
import stat
from pathlib import Path

import pytest

from harness import wire
from harness.admin import BAD_PASSWORD, Admin, cli, log_in, quote
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import error_of, output_of

PLANT = {
    "connect": {"allow": ["127.0.0.0/8"], "client_id": "${username}"},
    "publish": {"allow": ['plant/${attr("site")}/>'], "deny": ["plant/*/firmware"]},
    "subscribe": {"allow": ["news/>"],
                  "otherwise": {"allow": ["own/${clientId}"], "unless_client_id_has": "+#"}},
    "limits": {"publishes_per_second": 100, "overflow": "disconnect"},
}
NO_NAMES = {"added": [], "changed": [], "removed": []}


@pytest.fixture
def admin(any_broker):
    return Admin(any_broker)


def quick_hash(password):
    salt = b"twelve bytes"
    digest = hashlib.sha512(password.encode() + salt).digest()
    return f"$6${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def quick_user(password="pw", **fields):
    return {"password_hash": quick_hash(password), **fields}


def test_each_form_of_hash_logs_in(any_broker, admin, tmp_path):
    users = {"plain": {"password": "sésame"}}
    for algorithm, prefix in ("sha512", "$6$"), ("sha512-pbkdf2", "$7$"):
        path = tmp_path / algorithm
        output_of("mosquitto_passwd", "-H", algorithm, "-c", "-b", path, "u", "sésame")
        users[algorithm] = {"password_hash": path.read_text().strip().removeprefix("u:")}
        assert users[algorithm]["password_hash"].startswith(prefix)
    for name, user in users.items():
        admin.put(f"users/{name}", user, expect=201)
        log_in(any_broker, name, "sésame")
        log_in(any_broker, name, "sesame", expect=BAD_PASSWORD)
    log_in(any_broker, "nobody", "sésame", expect=BAD_PASSWORD)

    with contextlib.closing(sqlite3.connect(any_broker.data_dir / "control.db")) as store:
        (stored,), = store.execute("SELECT value FROM entries WHERE name = 'plain'")
    argon2id = json.loads(stored)["password_hash"]
    assert argon2id.startswith("$argon2id$v=19$")
    admin.put("users/copy", {"password_hash": argon2id})
    log_in(any_broker, "copy", "sésame")


def test_password_workers_yield_to_every_other_thread(any_broker):
    workers = [int(task.name) for task in Path(f"/proc/{any_broker.pid}/task").iterdir()
               if (task / "comm").read_text() == "password\n"]
    assert {os.sched_getscheduler(worker) for worker in workers} == {os.SCHED_IDLE}


def test_only_a_new_password_disconnects_and_the_old_one_stops_working(any_broker, admin):
    admin.put("users/a", quick_user("old"))
    log_in(any_broker, "a", "old")
    client = log_in(any_broker, "a", "old")
    assert any_broker.metric("logins_total", result="cached") == 1
    admin.put("users/a", {"password": "old"}, expect=200)
    assert admin.put("users/a", {"attributes": {"k": "v"}})["has_password"]
    client.ping()

    admin.put("users/a", quick_user("new"))
    assert client.disconnection()[0] == wire.NOT_AUTHORIZED
    log_in(any_broker, "a", "old", expect=BAD_PASSWORD)
    log_in(any_broker, "a", "new")


def test_deleting_a_user_ends_their_sessions(any_broker, admin):
    admin.put("users/a", quick_user())
    log_in(any_broker, "a", "pw", "away", persistent=True).close()
    client = log_in(any_broker, "a", "pw", "here", persistent=True)
    assert len(admin.items("clients?username=a")) == 2
    admin.delete("users/a")
    assert admin.items("clients") == []
    assert client.disconnection()[0] == wire.NOT_AUTHORIZED
    admin.delete("users/a", expect=404)


def test_users_have_any_name_and_are_listed_in_order(admin):
    names = sorted(["a/b", "50%", "ünï", "#", "x y+z", "'); DROP TABLE entries; --"])
    for name in reversed(names):
        assert admin.put(f"users/{quote(name)}", {}) == {
            "name": name, "profile": "default", "attributes": {}, "has_password": False}
    assert [user["name"] for user in admin.items("users", limit=2)] == names
    admin.put("users/a%2Fb", admin.get("users/a%2Fb"), expect=200)


def test_no_secret_is_returned_logged_or_stored(any_broker, admin):
    token = admin.put("tokens/t", {"role": "read"})["token"]
    answers = [admin.put("users/a", {"password": "hunter2"}), admin.put("users/b", quick_user())]
    answers += map(admin.get, ["users", "users/a", "config", "audit", "tokens", "tokens/t"])
    for secret in "hunter2", "$argon2id", "$6$", token, hashlib.sha256(token.encode()).hexdigest():
        assert secret not in json.dumps(answers)
    any_broker.kill()
    files = list(any_broker.data_dir.glob("control.db*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    kept = b"".join(path.read_bytes() for path in files) + "".join(any_broker.log.all()).encode()
    assert b"$argon2id" in kept and b"hunter2" not in kept and token.encode() not in kept


def test_a_profile_is_in_force_when_its_answer_comes(any_broker, admin):
    assert admin.put("profiles/plant", PLANT, expect=201) == {"name": "plant", **PLANT}
    admin.put("users/a", quick_user(profile="plant", attributes={"site": "s1"}))
    client = log_in(any_broker, "a", "pw", "a").subscribe("own/a")
    assert client.publish("plant/s1/x") < 0x80
    assert client.publish("plant/s2/x") == wire.NOT_AUTHORIZED
    admin.put("profiles/plant", {}, expect=200)
    assert client.publish("plant/s1/x") == wire.NOT_AUTHORIZED


def test_a_profile_that_is_built_in_or_in_use_cannot_be_deleted(admin):
    admin.put("profiles/p", {})
    admin.put("users/a", {"profile": "p"})
    for name in "default", "anonymous", "p":
        admin.delete(f"profiles/{name}", expect=409)
    admin.put("users/a", {})
    admin.delete("profiles/p")
    admin.get("profiles/p", expect=404)
    assert [item["name"] for item in admin.items("profiles", 1)] == ["anonymous", "default"]


def test_explain_gives_the_rule_that_decides(admin):
    admin.put("config", {"profiles": {"plant": PLANT},
                         "users": {"a": {"profile": "plant", "attributes": {"site": "s1"}}}})
    for question, allowed, rule in [
        ({"action": "publish", "topic": "plant/s1/x"}, True, 'plant/${attr("site")}/>'),
        ({"action": "publish", "topic": "plant/s1/firmware"}, False, "plant/*/firmware"),
        ({"action": "receive", "topic": "own/a"}, True, "own/${clientId}"),
        ({"action": "subscribe", "topic": "plant/>"}, False, None),
        ({"action": "connect", "address": "127.0.0.1"}, True, None),
        ({"action": "connect", "address": "192.0.2.1"}, False, None),
    ]:
        answer = admin.post("explain", {"username": "a", "client_id": "a", **question})
        assert (answer["allowed"], answer["rule"]) == (allowed, rule), question


def test_a_token_works_until_it_is_replaced_or_revoked(any_broker, admin):
    first = Admin(any_broker, admin.put("tokens/t", {"role": "admin"}, expect=201)["token"])
    second = Admin(any_broker, first.put("tokens/t", {"role": "read"}, expect=200)["token"])
    first.get("status", expect=401)
    assert [(token["name"], token["role"]) for token in second.items("tokens")] == [("t", "read")]
    admin.delete("tokens/t")
    second.get("status", expect=401)
    admin.put("tokens/admin.token", {"role": "read"}, expect=409)
    admin.delete("tokens/admin.token", expect=409)


def test_a_document_replaces_its_sections_and_a_dry_run_nothing(admin):
    admin.put("config", {"profiles": {"old": {}, "default": {}},
                         "users": {"gone": {"profile": "old"}, "moved": {"profile": "old"}}})
    before = admin.get("config")
    document = {"profiles": {"new": PLANT}, "users": {"moved": {"profile": "new"}, "come": {}}}
    difference = {"differs": True,
                  "profiles": {"added": ["new"], "changed": [], "removed": ["old"]},
                  "users": {"added": ["come"], "changed": ["moved"], "removed": ["gone"]}}
    assert admin.put("config?dry_run=true", document) == {"dry_run": True, **difference}
    admin.put("config", {"profiles": {}, "users": before["users"]}, expect=400)
    assert admin.get("config") == before
    assert admin.put("config", document) == {"dry_run": False, **difference}
    assert admin.get("config")["profiles"] == {
        "anonymous": before["profiles"]["anonymous"], "default": {}, "new": PLANT}


@pytest.mark.parametrize("document", [
    {"views": []}, {}, {"version": 1}, {"users": None, "profiles": None}, {"events": {}},
    {"profiles": {"plant": PLANT}}, {"users": {"a": {"profile": "plant"}, "b": {}}}], ids=str)
def test_an_absent_section_or_built_in_profile_stays_as_it_is(any_broker, admin, document):
    admin.put("config", {"profiles": {"plant": PLANT, "default": {}, "anonymous": {}},
                         "users": {"a": quick_user(profile="plant"), "b": quick_user()}})
    before, client = admin.get("config"), log_in(any_broker, "b", "pw")
    for flags in ["--dry-run"], []:
        answer = output_of(*cli(any_broker, "apply", "-", "--json", *flags),
                           stdin=json.dumps(document).encode())
        assert not json.loads(answer)["differs"]
    assert admin.get("config") == before
    assert client.publish("plant/valve") == wire.NOT_AUTHORIZED


def test_an_empty_section_deletes_but_never_a_profile_that_a_kept_user_has(admin):
    admin.put("config", {"profiles": {"plant": PLANT}, "users": {"a": {"profile": "plant"}}})
    for path in "config?dry_run=true", "config":
        assert '"plant" is in use' in admin.put(path, {"profiles": {}}, expect=409)["detail"]
    assert admin.put("config", {"users": {}})["users"]["removed"] == ["a"]
    assert admin.put("config", {"profiles": {}})["profiles"]["removed"] == ["plant"]


def test_applying_the_same_document_or_the_export_changes_nothing(any_broker, admin):
    document = {"profiles": {"plant": PLANT}, "users": {"a": {"password": "pw"}, "b": quick_user()}}
    admin.put("config", document)
    client = log_in(any_broker, "b", "pw")
    for same in document, admin.get("config"):
        assert admin.put("config", same) == {
            "dry_run": False, "differs": False, "profiles": NO_NAMES, "users": NO_NAMES}
    client.ping()
    assert len(admin.items("audit")) == 1


def test_each_kind_of_change_survives_a_kill_straight_after_its_answer(launch):
    broker = launch(AUTOMATIC, shards=1)

    def crashed():
        broker.kill()
        return launch(AUTOMATIC, shards=2, data_dir=broker.data_dir)

    Admin(broker).put("config", {"profiles": {"p": PLANT}, "users": {"a": quick_user(profile="p")}})
    broker = crashed()
    assert log_in(broker, "a", "pw", "a").publish("other") == wire.NOT_AUTHORIZED
    token = Admin(broker).put("tokens/t", {"role": "admin"})["token"]
    broker = crashed()
    Admin(broker, token).delete("users/a")
    broker = crashed()
    assert Admin(broker).items("users") == []
    assert [event["action"] for event in Admin(broker).items("audit")] == [
        "user.delete", "token.set", "config.apply"]
    # There has been a user, so loopback no longer admits a stranger.
    assert broker.socket().connect() >= 0x80


def test_a_store_from_a_newer_version_is_refused_by_name(any_broker):
    any_broker.stop()
    path = any_broker.data_dir / "control.db"
    with contextlib.closing(sqlite3.connect(path)) as store:
        store.execute("PRAGMA user_version = 99")
    line = error_of(*serve_command(AUTOMATIC, any_broker.data_dir))
    assert str(path) in line and "schema version 99" in line


def test_a_hundred_thousand_users_apply_and_one_logs_in(any_broker, admin):
    user = quick_user()
    users = {f"device{number:06}": user for number in range(100_000)}
    # Through the command line, since checking so much against a schema would take the longest.
    document = json.dumps({"users": users}).encode()
    output_of(*cli(any_broker, "apply", "-"), stdin=document)
    log_in(any_broker, "device054321", "pw")
    assert any_broker.metric("users") == 100_000
    assert [item["name"] for item in admin.get("users?limit=2")["items"]] == list(users)[:2]
