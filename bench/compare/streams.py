"""Makes the stream and the subscription of the durable workloads, and counts what is stored."""

import json
import socket
from typing import Any

from admin import call
from contenders import HOST, Site
from processes import TrialFailure

# What `switchyard bench consume` subscribes to.
SUBSCRIPTION = "$sub/bench/fleet/all"


class OurStream:
    def __init__(self, site: Site, partitions: int = 1) -> None:
        self.site = site
        self.partitions = partitions

    def request(self, method: str, path: str = "", body: object = None) -> Any:
        return call(self.site, method, f"streams/bench/fleet{path}", body)

    def create(self) -> None:
        self.request("PUT", body={"topics": ["fleet/>"], "partitions": self.partitions})

    def add_subscription(self) -> None:
        self.request("PUT", "/subscriptions/all", {"start": "earliest"})

    def messages(self) -> int:
        return sum(partition["next_offset"] - partition["first_offset"]
                   for partition in self.request("GET")["partition_status"])


class JetStream:
    def __init__(self, site: Site, replicas: int = 1, patience_seconds: float = 30) -> None:
        self.site = site
        self.replicas = replicas
        self.patience_seconds = patience_seconds

    def request(self, subject: str, body: object) -> Any:
        text = json.dumps(body)
        with socket.create_connection((HOST, self.site.port), self.patience_seconds) as connection:
            connection.sendall('CONNECT {"verbose":false}\r\nSUB answer 1\r\n'
                               f"PUB $JS.API.{subject} answer {len(text)}\r\n{text}\r\n".encode())
            with connection.makefile("rb") as lines:
                answer = next((json.loads(next(lines)) for line in lines
                               if line.startswith(b"MSG ")), {"error": "it hung up"})
        if "error" in answer:
            raise TrialFailure(f"JetStream refused {subject}: {answer['error']}")
        return answer

    def create(self) -> None:
        self.request("STREAM.CREATE.fleet",
                     {"name": "fleet", "subjects": ["fleet.>"], "storage": "file",
                      "num_replicas": self.replicas})

    def add_subscription(self) -> None:
        # It may have as many unacknowledged as Switchyard's consumer, in place of 1,000.
        self.request("CONSUMER.DURABLE.CREATE.fleet.all", {"stream_name": "fleet", "config": {
            "durable_name": "all", "deliver_subject": SUBSCRIPTION, "ack_policy": "explicit",
            "max_ack_pending": 4096}})

    def messages(self) -> int:
        return int(self.request("STREAM.INFO.fleet", {})["state"]["messages"])
