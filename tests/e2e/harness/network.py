"""A network namespace for the tests, with a virtual link whose far end DPDK takes."""

import ctypes
import functools
import os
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
    pair = run("ip", "link", "add", "name", BROKER_LINK, "type", "veth", "peer", "name", CLIENT_LINK)
    if pair.returncode != 0:
        return f"cannot make a veth pair: {pair.stderr.strip()}"
    ip(f"address add {CLIENT_HOST}/24 dev {CLIENT_LINK}")
    ip(f"link set {BROKER_LINK} up")
    ip(f"link set {CLIENT_LINK} up")
    output_of("ethtool", "-K", CLIENT_LINK, "tx", "off")
    return None
