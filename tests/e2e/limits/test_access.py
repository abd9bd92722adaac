"""The limits of docs/access.md, and those on password hashes."""

import base64
import ctypes
import hashlib

from harness import wire
from limits.trial import Limit, bystander, call, connect, each, publish, stored, text


def permits(part, rules_of, topic_of):
    """The last rule must still decide."""
    def trial(broker, amount):
        stored("profiles/p", lambda _: {"publish": {"allow": ["#"]}, "subscribe": {"allow": ["#"]},
                                        part: {"allow": rules_of(amount)}})(broker, amount)
        call(broker, "PUT", "users/u", {"profile": "p", "password": "p",
                                        "attributes": {f"a{n}": f"v{n}" for n in range(64)}})
        reader, writer = (connect(broker.socket(), username="u", password="p") for _ in range(2))
        reader.subscribe("t/#")
        writer.publish("t/other")
        publish(writer, topic_of(amount))
        assert reader.message().topic == topic_of(amount)

    return trial


def listed_filters(part):
    return permits(part, lambda count: [f"t/{n}" for n in range(count)],
                   lambda count: f"t/{count - 1}")


def denials(broker, count):
    stored("profiles/anonymous", lambda _: {
        "publish": {"allow": ["#"], "deny": [f"t/{n}" for n in range(count)]},
        "subscribe": {"allow": ["#"]}})(broker, count)
    assert [broker.raw().publish(f"t/{n}") for n in (count - 1, count)] == [0x87, 0x10]


def encoded(data):
    return base64.b64encode(data).decode()


def pbkdf2(broker, iterations):
    digest = hashlib.pbkdf2_hmac("sha512", b"right", b"salt", iterations)
    call(broker, "PUT", "users/u",
         {"password_hash": f"$7${iterations}${encoded(b'salt')}${encoded(digest)}"})
    connect(broker.socket(), username="u", password="right")


def argon2(costs_of):
    def trial(broker, amount):
        memory, passes, lanes = costs_of(amount)
        digest, size = ctypes.create_string_buffer(32), ctypes.c_size_t
        assert ctypes.CDLL("libargon2.so.1").argon2id_hash_raw(
            passes, memory, lanes, b"right", size(5), b"saltsalt", size(8), digest, size(32)) == 0
        call(broker, "PUT", "users/u", {"password_hash": (
            f"$argon2id$v=19$m={memory},t={passes},p={lanes}"
            f"${encoded(b'saltsalt')}${encoded(digest.raw)}")})
        connect(broker.socket(), username="u", password="right")

    return trial


@each(
    Limit("publish filters", 10_000, listed_filters("publish"), "400 publish.allow: .*10000"),
    Limit("subscribe filters", 10_000, listed_filters("subscribe"), "400 subscribe.allow: .*10000"),
    Limit("deny filters", 10_000, denials, "400 publish.deny: .*10000"),
    Limit("filter bytes", 4096,
          permits("publish", lambda size: [text(size, "t/")], lambda size: text(size, "t/")),
          "400 .*at most 4096 bytes"),
    Limit("expressions", 64,
          permits("publish", lambda count: [f't/${{attr("a{n}")}}' for n in range(count)],
                  lambda count: f"t/v{count - 1}"), "400 .*at most 64 different expressions"),
    Limit("nested functions", 8,
          permits("publish", lambda depth: ["t/${" + "lower(" * depth + '"A"' + ")" * depth + "}"],
                  lambda depth: "t/a"), "400 .*functions nest"),
    Limit("PBKDF2 iterations", 1_000_000, pbkdf2, "400 .*1000000 iterations"),
    Limit("Argon2 memory", 262_144, argon2(lambda kib: (kib, 1, 1)), "400 .*262144"),
    Limit("Argon2 work", 1024, argon2(lambda passes: (1024, passes, 1)), "400 .*1048576"),
    Limit("Argon2 lanes", 16, argon2(lambda lanes: (1024, 1, lanes)), "400 .*p from 1 to 16"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


def test_the_login_past_those_that_may_wait_is_told_to_try_again(capped):
    broker = capped("--allow-anonymous", "--connect-timeout", "1m", shards=1)
    call(broker, "PUT", "users/u",
         {"password_hash": f"$7$1000000${encoded(b'salt')}${encoded(bytes(64))}"})
    with bystander(broker):
        clients = [broker.socket() for _ in range(4097)]
        broker.wait_for_metric("connections_accepted_total", 4098)
        with broker.paused():
            for number, client in enumerate(clients):
                client.send(wire.connect(f"c{number}", username="u", password=f"{number}"))
        broker.log.wait_for("too many passwords wait")
        assert broker.metric("connections_closed_total", reason="too_many_logins") == 1
