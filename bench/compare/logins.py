"""Users for the access benchmarks: one with an ACL, and a storm of logins with wrong passwords."""

import json
import os
import socket
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

PAIRS = 16
STORM_CLIENTS = 64
LOGIN = ["--username", "bench", "--password", "bench"]
# Each publisher's id is the device in its topic.
DEVICE_IDS = ["--publisher-ids", ",".join(f"dev{1000 + pair}" for pair in range(PAIRS))]


def write_rules(folder: Path) -> str:
    profile = {"publish": {"allow": ['${attr("tenant")}/*/${clientId}/>'],
                           "deny": ["*/*/*/firmware/>"]},
               "subscribe": {"allow": ['${attr("tenant")}/>'], "deny": ["*/*/*/firmware/>"]}}
    user = {"password": "bench", "profile": "fleet", "attributes": {"tenant": "fleet"}}
    path = folder / "rules.json"
    path.write_text(json.dumps({"profiles": {"fleet": profile}, "users": {"bench": user}}))
    return str(path)


@contextmanager
def login_storm(host: str, port: int, cpu: int) -> Iterator[None]:
    """Keeps that many Argon2id checks waiting. Its threads take what the broker leaves."""
    body = b"\0\4MQTT\4\xc2\0\0" + b"\0\0" + b"\0\5bench" + b"\0\5wrong"
    stopping = threading.Event()
    refusals: list[bytes] = []

    def try_again_and_again() -> None:
        os.sched_setaffinity(0, {cpu})
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        try:
            while not stopping.is_set():
                with socket.create_connection((host, port)) as client:
                    client.sendall(bytes([0x10, len(body)]) + body)
                    refusals.append(client.recv(4))
        except OSError:
            pass  # The broker has been ended.

    for _ in range(STORM_CLIENTS):
        threading.Thread(target=try_again_and_again, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
    if b"\x20\2\0\4" not in refusals:
        raise OSError("the broker checked no password of the storm")
