"""A network namespace for the tests, with a virtual link whose far end DPDK takes."""

import contextlib
import ctypes
import functools
import os
import re
from pathlib import Path

from harness.programs import output_of, run

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)

BROKER_LINK, BROKER_HOST = "vs", "10.99.0.1"
CLIENT_LINK, CLIENT_HOST = "vc", "10.99.0.2"


def ip(command):
    return output_of("ip", *command.split()).decode()


def _unshare():
    if LIBC.unshare(CLONE_NEWNET) == 0:
        return
    user, group = os.getuid(), os.getgid()
    if LIBC.unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"),
                       ("gid_map", f"0 {group} 1")):
        Path("/proc/self", name).write_text(text)


@functools.cache
def enter_test_network():
    """Moves this process, which must have one thread, into it. Returns why it cannot, or None."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    try:
        _unshare()
    except OSError as refusal:
        return f"cannot make a network namespace: {refusal.strerror}"
    ip("link set lo up")
    pair = run(*f"ip link add name {BROKER_LINK} type veth peer name {CLIENT_LINK}".split())
    if pair.returncode != 0:
        return f"cannot make a veth pair: {pair.stderr.strip()}"
    ip(f"address add {CLIENT_HOST}/24 dev {CLIENT_LINK}")
    ip(f"link set {BROKER_LINK} up")
    ip(f"link set {CLIENT_LINK} up")
    output_of("ethtool", "-K", CLIENT_LINK, "tx", "off")
    return None


@contextlib.contextmanager
def inside(namespace):
    """Sockets and processes that this thread makes meanwhile belong to that namespace."""
    with open("/proc/thread-self/ns/net") as own:
        assert LIBC.setns(namespace.fileno(), CLONE_NEWNET) == 0
        try:
            yield
        finally:
            assert LIBC.setns(own.fileno(), CLONE_NEWNET) == 0


@contextlib.contextmanager
def new_namespace():
    """Gives it as an open file. It goes, with its links, once that is closed and unused."""
    with open("/proc/thread-self/ns/net") as own, inside(own):
        assert LIBC.unshare(CLONE_NEWNET) == 0
        ip("link set lo up")
        namespace = open("/proc/thread-self/ns/net")
    with namespace:
        yield namespace


@contextlib.contextmanager
def far_network(mtu=1500, loss_percent=0):
    """A namespace whose packets this one routes to the broker. Only the router knows the MTU."""
    rules = f"""table ip lossy {{ chain forward {{
        type filter hook forward priority 0
        iifname far numgen random mod 100 < {loss_percent} counter drop
        oifname far numgen random mod 100 < {loss_percent} counter drop
    }}; }}"""
    with new_namespace() as far, contextlib.ExitStack() as undo:
        path = f"/proc/{os.getpid()}/fd/{far.fileno()}"
        ip(f"link add name far type veth peer name near netns {path}")
        undo.callback(ip, "link delete far")
        ip("address add 10.98.0.1/24 dev far")
        ip("link set far up")
        ip(f"route add 10.98.0.2 dev far mtu {mtu}")
        # Not from the broker's end of the link, where the kernel sees the broker's frames too.
        for link in ("far", CLIENT_LINK):
            Path(f"/proc/sys/net/ipv4/conf/{link}/forwarding").write_text("1")
        if loss_percent:
            output_of("nft", "-f", "-", stdin=rules.encode())
            undo.callback(output_of, "nft", "delete table ip lossy")
        with inside(far):
            ip("address add 10.98.0.2/24 dev near")
            ip("link set near up")
            ip("route add default via 10.98.0.1")
            # So that the router sees, and loses, single segments.
            output_of("ethtool", "-K", "near", "tx", "off", "gso", "off")
            ip("link set near gso_max_segs 1")
        yield far


def packets_lost():
    """By `far_network`, in each direction."""
    rules = output_of("nft", "list table ip lossy").decode()
    return [int(count) for count in re.findall(r"packets (\d+)", rules)]
