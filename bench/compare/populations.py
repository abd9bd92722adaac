"""What a broker holds many of, and how a user adds, uses and removes each."""

import base64
import hashlib
import os
import socket
import struct
import time
import urllib.parse
from abc import ABC, abstractmethod
from typing import Iterable, Iterator

from admin import DIRECT, call
from contenders import HOST, Site
from processes import TrialFailure

CONNECT, PUBLISH, SUBSCRIBE, UNSUBSCRIBE = 0x10, 0x30, 0x82, 0xA2
CONNACK, PUBACK, SUBACK, UNSUBACK = 0x20, 0x40, 0x90, 0xB0
QOS_1, RETAIN = 0x02, 0x01
PAYLOAD = "x" * 64
# How many clients, or how many of one client's packets, wait for an answer together.
AT_ONCE = 100
PATIENCE_SECONDS = 60


def text(string: str) -> bytes:
    return len(string).to_bytes(2) + string.encode()


def packet(kind: int, body: bytes) -> bytes:
    head, rest = bytearray([kind]), len(body)
    while rest > 127:
        rest, digit = divmod(rest, 128)
        head.append(digit | 128)
    return bytes(head) + bytes([rest]) + body


def event(topic: str) -> bytes:
    return packet(PUBLISH, text(topic) + PAYLOAD.encode())


def batches(numbers: range, size: int = AT_ONCE) -> Iterator[range]:
    return (numbers[start:start + size] for start in range(0, len(numbers), size))


def scrape(site: Site) -> str:
    with DIRECT.open(f"http://{HOST}:{site.admin_port}/metrics", timeout=30) as answer:
        return str(answer.read().decode())


def series(site: Site, metric: str) -> list[int]:
    """A value for each set of labels."""
    starts = (f"switchyard_{metric} ", f"switchyard_{metric}{{")
    return [int(line.split()[-1]) for line in scrape(site).splitlines() if line.startswith(starts)]


def total(site: Site, metric: str) -> int:
    return sum(series(site, metric))


def require(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise TrialFailure(f"{what}: expected {wanted!r}, but found {found!r}")


class Client:
    """Enough of MQTT 3.1.1 to ask without waiting, and to check the answers later."""

    def __init__(self, site: Site, name: str, is_clean: bool = True,
                 login: tuple[str, ...] = ()) -> None:
        self.socket = socket.socket()
        # It ends with a reset, since 100,000 connections in TIME-WAIT would use up the ports.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(30)
        self.socket.connect((HOST, site.port))
        flags = (0x02 if is_clean else 0) | (0xC0 if login else 0)
        self.socket.sendall(packet(CONNECT, text("MQTT") + bytes([4, flags]) + (600).to_bytes(2)
                                   + b"".join(map(text, (name, *login)))))
        self.is_admitted = False
        self.awaited = b""

    def ask(self, request: bytes, answer: bytes) -> None:
        self.socket.sendall(request)
        self.awaited += answer

    def subscribe(self, filters: list[str], qos: int = 0) -> None:
        granted = bytes([qos])
        self.ask(packet(SUBSCRIBE, b"\0\1" + b"".join(text(each) + granted for each in filters)),
                 packet(SUBACK, b"\0\1" + granted * len(filters)))

    def unsubscribe(self, filters: list[str]) -> None:
        self.ask(packet(UNSUBSCRIBE, b"\0\1" + b"".join(map(text, filters))),
                 packet(UNSUBACK, b"\0\1"))

    def publish(self, topics: Iterable[str], payload: str = PAYLOAD, flags: int = 0) -> None:
        numbered = [(topic, number.to_bytes(2)) for number, topic in enumerate(topics, 1)]
        self.ask(b"".join(packet(PUBLISH | QOS_1 | flags, text(topic) + number + payload.encode())
                          for topic, number in numbered),
                 b"".join(packet(PUBACK, number) for _, number in numbered))
        self.wait()

    def read(self, size: int) -> bytes:
        received = bytearray()
        while len(received) < size:
            if not (more := self.socket.recv(min(size - len(received), 1 << 20))):
                raise TrialFailure("the broker closed a connection")
            received += more
        return bytes(received)

    def wait(self) -> None:
        if not self.is_admitted:
            kind, _, _, code = self.read(4)
            require("the answer to CONNECT", (kind, code), (CONNACK, 0))
            self.is_admitted = True
        require("what a client received", self.read(len(self.awaited)), self.awaited)
        self.awaited = b""

    def close(self) -> None:
        self.socket.close()


def finish(clients: Iterable[Client]) -> None:
    for client in list(clients):
        client.wait()
        client.close()


class Population(ABC):
    """Items are numbered from 0. Each method returns once the broker has done what it asks."""

    usual: int
    metric: str  # That counts them.
    listing: str
    is_stored = True
    # Whether the job itself grows with the population.
    listing_is_sorted_on_demand = False
    has_metrics_for_each = False
    has_descriptor_for_each = False
    is_polled = False

    def __init__(self, site: Site) -> None:
        self.site = site
        self.clients: dict[int, Client] = {}

    @abstractmethod
    def add(self, numbers: range) -> None:
        """With a request for each."""

    @abstractmethod
    def remove(self, numbers: range) -> None:
        """With a request for each."""

    @abstractmethod
    def use(self, numbers: range) -> None:
        """Has each do its job once."""

    def add_in_bulk(self, numbers: range) -> bool:
        """To an empty broker. False if there is no such route."""
        return False

    def remove_in_bulk(self, numbers: range) -> bool:
        """All that are left. False if there is no such route."""
        return False

    def size(self) -> int:
        return total(self.site, self.metric)

    def hang_up(self) -> None:
        while self.clients:
            self.clients.popitem()[1].close()

    def publish(self, topic: str, numbers: range, payload: str = PAYLOAD, flags: int = 0) -> None:
        publisher = Client(self.site, "publisher")
        for batch in batches(numbers):
            publisher.publish(map(topic.format, batch), payload, flags)
        publisher.close()


# It shares its first levels with the generator's topics, and matches none of them.
VAN = "fleet/r7/van{}"


class Connections(Population):
    # Ten times as many fit in the 20,000 descriptors that a process may be limited to.
    usual = 1500
    metric = "subscriptions"
    listing = "clients"
    is_stored = False
    listing_is_sorted_on_demand = True
    has_descriptor_for_each = True

    def add(self, numbers: range) -> None:
        for batch in batches(numbers):
            for number in batch:
                self.clients[number] = Client(self.site, f"van{number}")
                self.clients[number].subscribe([VAN.format(number)])
            for number in batch:
                self.clients[number].wait()

    def remove(self, numbers: range) -> None:
        for number in numbers:
            self.clients.pop(number).close()

    def use(self, numbers: range) -> None:
        self.publish(VAN, numbers)
        for number in numbers:
            self.clients[number].awaited = event(VAN.format(number))
            self.clients[number].wait()


class Sessions(Population):
    usual = 10_000
    metric = "subscriptions"
    listing = "clients"
    listing_is_sorted_on_demand = True

    def add(self, numbers: range) -> None:
        for batch in batches(numbers):
            clients = [Client(self.site, f"van{number}", is_clean=False) for number in batch]
            for number, client in zip(batch, clients):
                client.subscribe([VAN.format(number)], qos=1)
            finish(clients)

    def remove(self, numbers: range) -> None:
        for batch in batches(numbers):
            finish(Client(self.site, f"van{number}") for number in batch)

    def use(self, numbers: range) -> None:
        self.publish(VAN, numbers)
        last = call(self.site, "GET", f"clients/van{numbers[-1]}")
        require("the last session's queue", last["queued_messages"], 1)


class Filters(Population):
    usual = 100_000
    metric = "subscriptions"
    listing = "clients/holder0/subscriptions"
    listing_is_sorted_on_demand = True
    HOLDERS = 100

    def holder(self, number: int) -> Client:
        index = number % self.HOLDERS
        if index not in self.clients:
            self.clients[index] = Client(self.site, f"holder{index}", is_clean=False)
        return self.clients[index]

    def change(self, numbers: range, subscribes: bool, in_a_packet: int) -> None:
        for batch in batches(numbers, self.HOLDERS * in_a_packet):
            shares = [batch[first::self.HOLDERS] for first in range(min(self.HOLDERS, len(batch)))]
            for share in shares:
                holder = self.holder(share[0])
                filters = [VAN.format(number) + "/+/temp" for number in share]
                if subscribes:
                    holder.subscribe(filters)
                else:
                    holder.unsubscribe(filters)
            for share in shares:
                self.holder(share[0]).wait()

    def add(self, numbers: range) -> None:
        self.change(numbers, subscribes=True, in_a_packet=1)

    def remove(self, numbers: range) -> None:
        self.change(numbers, subscribes=False, in_a_packet=1)

    def add_in_bulk(self, numbers: range) -> bool:
        self.change(numbers, subscribes=True, in_a_packet=100)
        return True

    def remove_in_bulk(self, numbers: range) -> bool:
        self.change(numbers, subscribes=False, in_a_packet=100)
        return True

    def use(self, numbers: range) -> None:
        publisher = Client(self.site, "publisher")
        for batch in batches(numbers, self.HOLDERS * 100):
            events = [event(VAN.format(number) + "/cab/temp") for number in batch]
            publisher.ask(b"".join(events), b"")
            for first, number in enumerate(batch[:self.HOLDERS]):
                self.holder(number).awaited = b"".join(events[first::self.HOLDERS])
                self.holder(number).wait()
        finish([publisher])


class Retained(Population):
    usual = 100_000
    metric = "retained_messages"
    listing = "retained"
    TOPIC = "depot/van{}/state"

    def add(self, numbers: range) -> None:
        self.publish(self.TOPIC, numbers, flags=RETAIN)

    def remove(self, numbers: range) -> None:
        self.publish(self.TOPIC, numbers, "", RETAIN)

    def add_in_bulk(self, numbers: range) -> bool:
        for batch in batches(numbers, 10_000):
            call(self.site, "POST", "publish",
                 [{"topic": self.TOPIC.format(number), "payload": PAYLOAD, "retain": True}
                  for number in batch])
        return True

    def remove_in_bulk(self, numbers: range) -> bool:
        call(self.site, "DELETE", "retained?filter=" + urllib.parse.quote("depot/#"))
        return True

    def use(self, numbers: range) -> None:
        reader = Client(self.site, "reader")
        reader.subscribe(["depot/+/state"])
        reader.wait()
        values = reader.read(sum(len(event(self.TOPIC.format(number))) for number in numbers))
        require("retained values received", values.count(PAYLOAD.encode()), len(numbers))
        reader.close()


class Definitions(Population):
    """Each is one document of the REST API."""

    path: str  # With a place for its number.

    @abstractmethod
    def document(self, number: int) -> object:
        """What is PUT there."""

    def add(self, numbers: range) -> None:
        for number in numbers:
            call(self.site, "PUT", self.path.format(number), self.document(number))

    def remove(self, numbers: range) -> None:
        for number in numbers:
            call(self.site, "DELETE", self.path.format(number))


class Users(Definitions):
    usual = 10_000
    metric = "users"
    listing = "users"
    path = "users/van{}"
    PASSWORD, SALT = "correct horse", b"twelve bytes"
    # The cheapest kind of hash, so that hashing hides nothing.
    HASH = "$6${}${}".format(base64.b64encode(SALT).decode(), base64.b64encode(
        hashlib.sha512(PASSWORD.encode() + SALT).digest()).decode())

    def document(self, number: int) -> object:
        return {"password_hash": self.HASH, "attributes": {"site": f"s{number % 100}"}}

    def add_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {"version": 1, "users": {
            f"van{number}": self.document(number) for number in numbers}})
        return True

    def remove_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {"version": 1, "users": {}})
        return True

    def use(self, numbers: range) -> None:
        for batch in batches(numbers):
            finish(Client(self.site, f"van{number}", login=(f"van{number}", self.PASSWORD))
                   for number in batch)


class Views(Definitions):
    usual = 1000
    metric = "views"
    listing = "views"
    path = "views/van{}"
    has_metrics_for_each = True
    SPEC = f"map ?{VAN}/ to depot/<path(2)>"

    def document(self, number: int) -> object:
        return {"spec": self.SPEC.format(number)}

    def add_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {"version": 1, "views": [
            {"name": f"van{number}", "spec": self.SPEC.format(number)} for number in numbers]})
        return True

    def remove_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {"version": 1, "views": []})
        return True

    def use(self, numbers: range) -> None:
        self.publish(VAN + "/state", numbers, flags=RETAIN)
        require("reference topics", total(self.site, "view_topics"), len(numbers))


class Streams(Definitions):
    usual = 1000
    metric = "streams"
    listing = "streams"
    path = "streams/fleet/van{}"
    has_metrics_for_each = True

    @staticmethod
    def document(number: int) -> object:
        return {"topics": [VAN.format(number) + "/>"], "retention": {"max_age": "7d"}}

    def add_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {"version": 1, "streams": {
            f"fleet/van{number}": self.document(number) for number in numbers}})
        return True

    def use(self, numbers: range) -> None:
        self.publish(VAN + "/state", numbers)
        require("stored messages", total(self.site, "partition_next_offset"), len(numbers))
        # The journal has them first, and the streams' own files follow once the broker is idle.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while sum(len(files) for _, _, files in os.walk(self.site.folder)) < len(numbers):
            if time.monotonic() > deadline:
                raise TrialFailure(f"the streams had no files after {PATIENCE_SECONDS} s")
            time.sleep(0.1)


class Subscriptions(Population):
    """Named ones, with ten to a stream."""

    usual = 1000
    metric = "subscription_backlog"
    listing = "streams"
    has_metrics_for_each = True
    is_polled = True
    TO_A_STREAM = 10

    def path(self, number: int) -> str:
        return "fleet/van{}/subscriptions/reader{}".format(*divmod(number, self.TO_A_STREAM))

    def streams(self, numbers: range) -> list[int]:
        """Those whose first subscription is among these."""
        return [number // self.TO_A_STREAM for number in numbers if number % self.TO_A_STREAM == 0]

    def size(self) -> int:
        return len(series(self.site, self.metric))

    def add(self, numbers: range) -> None:
        for stream in self.streams(numbers):
            call(self.site, "PUT", f"streams/fleet/van{stream}", Streams.document(stream))
        for number in numbers:
            call(self.site, "PUT", f"streams/{self.path(number)}", {})

    def remove(self, numbers: range) -> None:
        for number in numbers:
            call(self.site, "DELETE", f"streams/{self.path(number)}")

    def add_in_bulk(self, numbers: range) -> bool:
        call(self.site, "PUT", "config", {
            "version": 1,
            "streams": {f"fleet/van{each}": Streams.document(each)
                        for each in self.streams(numbers)},
            "subscriptions": {self.path(number).replace("/subscriptions", ""): {}
                              for number in numbers}})
        return True

    def remove_in_bulk(self, numbers: range) -> bool:
        for stream in self.streams(numbers):
            call(self.site, "DELETE", f"streams/fleet/van{stream}")
        return True

    def use(self, numbers: range) -> None:
        self.publish(VAN + "/state", range(len(numbers) // self.TO_A_STREAM))
        consumer = Client(self.site, "consumer")
        for number in numbers:
            name = "$sub/" + self.path(number).replace("/subscriptions", "")
            consumer.subscribe([name])
            consumer.awaited += event(VAN.format(number // self.TO_A_STREAM) + "/state")
            consumer.wait()
            consumer.unsubscribe([name])
        finish([consumer])


POPULATIONS: dict[str, type[Population]] = {
    "connections": Connections, "sessions": Sessions, "filters": Filters, "retained": Retained,
    "users": Users, "views": Views, "streams": Streams, "subscriptions": Subscriptions}
