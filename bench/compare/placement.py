"""Chooses client ids that put each pair on one of Switchyard's two shards, or across them."""

import itertools
import re
import socket
import urllib.request

PAIRS = 16


def connects_by_shard(host: str, admin_port: int) -> list[int]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{host}:{admin_port}/metrics", timeout=10) as page:
        counts = re.findall(rb'^switchyard_connects_total\S+ (\d+)$', page.read(), re.MULTILINE)
    return [int(count) for count in counts]


def home_shard(client_id: str, host: str, port: int, admin_port: int) -> int:
    """Connects with the id, and sees which shard counted it."""
    before = connects_by_shard(host, admin_port)
    body = b"\0\4MQTT\4\2\0\0\0" + bytes([len(client_id)]) + client_id.encode()
    with socket.create_connection((host, port), timeout=10) as client:
        client.sendall(bytes([0x10, len(body)]) + body)
        client.recv(4)
    after = connects_by_shard(host, admin_port)
    return [new - old for new, old in zip(after, before)].index(1)


def id_flags(crossing: bool, host: str, port: int, admin_port: int) -> list[str]:
    """Either way each shard has half of the publishers and half of the subscribers."""
    ids: tuple[list[str], list[str]] = ([], [])
    for number in itertools.count():
        if min(map(len, ids)) >= PAIRS:
            break
        ids[home_shard(f"pair{number}", host, port, admin_port)].append(f"pair{number}")
    publishers = [ids[pair % 2].pop() for pair in range(PAIRS)]
    subscribers = [ids[(pair + crossing) % 2].pop() for pair in range(PAIRS)]
    return ["--publisher-ids", ",".join(publishers), "--subscriber-ids", ",".join(subscribers)]
