"""What holds for every route: tokens, the description, problems and limits."""

import contextlib
import gzip
import re
import socket

import jsonschema
import pytest

from harness.admin import Admin
from harness.waiting import DEADLINE_SECONDS

METHODS = ("GET", "PUT", "POST", "DELETE", "PATCH")
STREAM = "streams/{namespace}/{name}"
SUBSCRIPTION = STREAM + "/subscriptions/{sub}"


@pytest.fixture
def admin(any_broker):
    return Admin(any_broker)


def filled(path):
    return re.sub(r"{\w+}", "x", path)


def connect(broker):
    host, _, port = broker.admin.rpartition(":")
    return socket.create_connection((host, int(port)), DEADLINE_SECONDS)


def answer_to(broker, request):
    with connect(broker) as connection, connection.makefile("rb") as answer:
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        return answer.read().decode()


def test_every_route_refuses_a_missing_or_wrong_token(any_broker, admin):
    for stranger in Admin(any_broker, ""), Admin(any_broker, "0" * 64):
        for method, path, _ in admin.description.operations():
            stranger.request(method, filled(path), expect=401)


def test_a_read_token_may_read_explain_preview_and_lint_and_nothing_else(any_broker, admin):
    reader = Admin(any_broker, admin.put("tokens/reader", {"role": "read"})["token"])
    for method, path, _ in admin.description.operations():
        if path == "explain":
            reader.post(path, {"action": "connect"})
        elif path == "views:preview":
            reader.post(path, {"spec": "map a to b", "topic": "a"})
        elif path == "lint":
            reader.post(path, {"topics": ["a"]})
        elif path.startswith("watches"):
            reader.request(method, filled(path), {"filter": "a"} if method == "POST" else None,
                           expect=200 if method == "POST" else 404)
        elif method != "GET" or path == "backup":
            reader.request(method, filled(path), expect=403)
        elif "{" in path:
            reader.get(filled(path), expect=404)
        else:
            reader.get(path + ("?topic=a" if path == "subscriptions" else ""))


def test_the_description_has_exactly_the_routes_that_are_served(admin):
    described = {(method, path) for method, path, _ in admin.description.operations()}
    paths = {path for _, path in described}
    assert paths == {
        "status", "openapi.json", "clients", "clients/{id}", "clients/{id}/subscriptions",
        "subscriptions", "publish", "retained", "users", "users/{name}", "profiles",
        "profiles/{name}", "tokens", "tokens/{name}", "explain", "audit", "config", "backup",
        "topics", "watches", "watches/{watch}",
        "views", "views/{name}", "views:preview",
        "links", "links/{name}", "nodes", "nodes/{name}", "nodes/{name}/drain",
        "nodes/{name}/resume",
        "events", "events/{name}", "violations", "asyncapi", "lint", "discovery", "discovery:adopt",
        "quarantine", "quarantine:release", "quarantine/{message}", "quarantine/{message}/release",
        "namespaces", "namespaces/{name}", "streams", "streams/{namespace}", STREAM,
        f"{STREAM}/messages", f"{STREAM}/subscriptions", SUBSCRIPTION,
        *(f"{SUBSCRIPTION}/{action}" for action in ("seek", "pull", "ack", "dead", "redrive"))}
    for path in paths:
        for method in METHODS:
            served = (method, path) in described
            problem = admin.request(method, filled(path) + "?odd=1", expect=400 if served else 405)
            assert problem.get("field") == ("odd" if served else None)
    for path in "nowhere", "users/", "users/a/b", "status/":
        admin.get(path, expect=404)


def test_the_descriptions_schemas_are_valid_and_its_references_resolve(admin):
    document = admin.get("openapi.json")
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    references = re.findall(r"'#/components/(\w+)/(\w+)'", repr(document))
    assert references
    assert all(name in document["components"][section] for section, name in references)


def test_a_problem_names_the_field_and_nothing_changes(admin):
    before = admin.get("config")
    for method, path, body, field in [
        ("PUT", "users/a", {"pasword": "x"}, "pasword"),
        ("PUT", "users/a", {"password": ""}, "password"),
        ("PUT", "users/a", {"password_hash": "$7$2000000$c2FsdA==$AAAA"}, "password_hash"),
        ("PUT", "users/a", {"profile": "none"}, "profile"),
        ("PUT", "users/a", {"attributes": {"site": 7}}, "attributes.site"),
        ("PUT", "users/%FF", {}, None),
        ("PUT", "users/a", b'{"profile": "default", "profile": "default"}', None),
        ("PUT", "users/a", b'{"password": "\xff"}', None),
        ("PUT", "users/a", None, None),
        ("PUT", "profiles/.a", {}, "name"),
        ("PUT", "profiles/" + "a" * 129, {}, "name"),
        ("PUT", "profiles/a", {"limits": {"overflow": "spill"}}, "limits.overflow"),
        ("PUT", "profiles/a", {"connect": {"allow": ["10.0.0.0/33"]}}, "connect.allow[0]"),
        ("PUT", "tokens/a", {"role": "root"}, "role"),
        ("PUT", "config", {"version": 2}, "version"),
        ("PUT", "config", {"users": {"a": {}, "b": {"profile": "none"}}}, "users.b.profile"),
        ("PUT", "config?dry_run=yes", {}, "dry_run"),
        ("POST", "explain", {"action": "publish"}, "topic"),
        ("GET", "users?limit=0", None, "limit"),
        ("GET", "users?limit=10001", None, "limit"),
        ("GET", "users?cursor=zz", None, "cursor"),
        ("GET", "audit?cursor=00", None, "cursor"),
        ("GET", "users?%FF=1", None, "\ufffd"),
        ("GET", "users/%2", None, None),
        ("GET", "subscriptions?topic=a/%23", None, "topic"),
        ("DELETE", "retained", None, "filter"),
    ]:
        assert admin.request(method, path, body, expect=400).get("field") == field, (path, body)
    assert admin.get("config") == before
    assert admin.items("audit") == []


def test_a_problem_names_the_column_inside_a_rule(admin):
    profile = {"publish": {"allow": ["a", "plant/#/b"]}}
    problem = admin.put("config", {"profiles": {"p": profile}}, expect=400)
    assert (problem["field"], problem["column"]) == ("profiles.p.publish.allow[1]", 7)
    problem = admin.get("retained?filter=$smart/a/%23/b", expect=400)
    assert (problem["field"], problem["column"]) == ("filter", 10)


def test_broken_json_is_placed_and_not_quoted(admin):
    detail = admin.put("users/a", b'{\n"password": "hunter2\x01"}', expect=400)["detail"]
    assert "line 2, column 21" in detail and "hunter2" not in detail


def test_each_route_refuses_a_declared_size_over_its_limit_unread(admin):
    limits = [(method, path, operation["requestBody"]["x-largest-bytes"])
              for method, path, operation in admin.description.operations()
              if "requestBody" in operation]
    assert limits
    for method, path, limit in limits:
        admin.request(method, filled(path), b"", 413, {"Content-Length": limit + 1})


def test_the_limit_holds_for_chunked_and_compressed_bodies(admin):
    fits = b'{"role": "read"}'.ljust(64 * 1024)
    for body, status in (fits, None), (fits + b" ", 413), (fits * 64, 413):
        admin.put("tokens/a", body, status)
        admin.put("tokens/a", iter([body[:1000], body[1000:]]), status)
        admin.put("tokens/a", gzip.compress(body), status, {"Content-Encoding": "gzip"})
    admin.put("tokens/a", fits, 400, {"Content-Encoding": "gzip"})


def test_a_deep_body_is_refused(admin):
    for body in b"[" * 500_000, b'{"users":' * 100_000:
        assert "nested" in admin.put("config", body, expect=400)["detail"]


def test_a_body_is_not_asked_for_or_obeyed_without_a_token(any_broker):
    inner = "GET /healthz HTTP/1.1\r\n\r\n"
    answer = answer_to(any_broker, "PUT /v1/config HTTP/1.1\r\nExpect: 100-continue\r\n"
                                   f"Content-Length: 9999\r\n\r\n{inner}")
    assert re.findall(r"^HTTP/1.1 (\d+)", answer, re.MULTILINE) == ["401"]


def test_a_body_is_asked_for_with_a_token(any_broker):
    with connect(any_broker) as connection, connection.makefile("rb") as answer:
        connection.sendall(b"PUT /v1/users/a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2"
                           + f"\r\nAuthorization: Bearer {any_broker.token()}\r\n\r\n".encode())
        assert answer.readline() + answer.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        assert answer.readline().startswith(b"HTTP/1.1 201")


def test_odd_heads_get_whole_answers(any_broker, admin):
    for line, status in ("NONSENSE", 400), (f"GET /{'a' * 9000} HTTP/1.1", 414):
        answer = answer_to(any_broker, line + "\r\n\r\n")
        assert answer.startswith(f"HTTP/1.1 {status}") and f'"status":{status}' in answer
    for size, said in (8192, "200 OK"), (8193, "a header line is longer than 8 KiB"):
        line = "Cookie: ".ljust(size - 2, "a")
        assert said in answer_to(any_broker, f"GET /healthz HTTP/1.1\r\n{line}\r\n\r\n")
    admin.get("status", headers={"Range": "bytes=" + "0-1," * 2000 + "0-1"})
    admin.put("users/a", {}, headers={"Content-Type": "multipart/form-data; boundary=x"})


def test_a_body_that_is_cut_short_changes_nothing(any_broker, admin):
    head = f"PUT /v1/users/a HTTP/1.1\r\nAuthorization: Bearer {any_broker.token()}\r\n"
    for rest in "Content-Length: 9\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}":
        with connect(any_broker) as connection, connection.makefile("rb") as answer:
            connection.sendall((head + rest).encode())
            connection.shutdown(socket.SHUT_WR)
            assert answer.readline().startswith(b"HTTP/1.1 400")
    assert admin.items("users") == []


def test_a_body_whose_framing_is_in_doubt_changes_nothing(any_broker, admin):
    head = f"PUT /v1/users/a HTTP/1.1\r\nAuthorization: Bearer {any_broker.token()}\r\n"
    for rest in ("Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ",
                 "Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
                 "Transfer-Encoding: gzip\r\n\r\n{}"):
        answer = answer_to(any_broker, head + rest)
        assert answer.startswith("HTTP/1.1 400") and "Transfer-Encoding" in answer
    assert admin.items("users") == []


def test_a_head_may_be_32_kib_however_it_arrives(any_broker):
    def head_of(size):
        lines = "GET /healthz HTTP/1.1\r\n" + f"A: {'a' * 4000}\r\n" * 8 + "B: "
        return lines.ljust(size - 4, "b").encode() + b"\r\n\r\n"

    for size, is_answered in (32 * 1024, True), (32 * 1024 + 1, False):
        with connect(any_broker) as connection:
            connection.sendall(head_of(size)[:100])
            assert answer_to(any_broker, "GET /healthz HTTP/1.1\r\n\r\n")
            connection.sendall(head_of(size)[100:])
            answer = b""
            with contextlib.suppress(ConnectionResetError):
                answer = connection.recv(100)
            assert answer.startswith(b"HTTP/1.1 200") == is_answered
