"""The network back ends that the suite runs on. A new one needs only a row in BACKENDS."""

import ctypes
import functools
import os
import struct
from dataclasses import dataclass
from typing import Callable, Optional

from harness.network import BROKER_HOST, BROKER_LINK, enter_test_network

SYS_IO_URING_SETUP = 425
IORING_SETUP_SINGLE_ISSUER = 1 << 12
IORING_SETUP_DEFER_TASKRUN = 1 << 13


@functools.cache
def io_uring_refusal():
    """Asks the kernel and not the broker, so that a broken back end fails and is not skipped."""
    parameters = ctypes.create_string_buffer(120)
    struct.pack_into("I", parameters, 8, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN)
    ring = ctypes.CDLL(None, use_errno=True).syscall(SYS_IO_URING_SETUP, 1, parameters)
    if ring < 0:
        return f"the kernel refuses io_uring as of Linux 6.1: {os.strerror(ctypes.get_errno())}"
    os.close(ring)
    return None


def dpdk_refusal():
    if os.environ.get("SWITCHYARD_DPDK") == "OFF":
        return "this build has no DPDK"
    return enter_test_network()


def eal(*devices):
    return " ".join(["--no-huge -m 256 --no-pci --no-shconf",
                     *(f"--vdev={device}" for device in devices)])


@dataclass(frozen=True)
class Backend:
    name: str  # As the log and /metrics give it.
    flags: tuple[str, ...]
    host: str = "127.0.0.1"  # Where the broker listens for MQTT, and clients find it.
    refusal: Callable[[], Optional[str]] = lambda: None  # Why this machine cannot run it.
    device: Optional[str] = None  # DPDK's, where {shards} stands for their number.

    @property
    def public_host(self):
        """One that is not loopback."""
        return "0.0.0.0" if self.device is None else self.host

    def flags_for(self, shards):
        if self.device is None:
            return self.flags
        return (*self.flags, "--dpdk-eal", eal(*self.device.format(shards=shards).split()))


URING = Backend("io_uring", ("--io", "uring"), refusal=io_uring_refusal)
EPOLL = Backend("epoll", ("--io", "epoll"))
DPDK = Backend("dpdk", ("--io", "dpdk", "--dpdk-address", f"{BROKER_HOST}/24"), BROKER_HOST,
               dpdk_refusal, f"net_af_packet0,iface={BROKER_LINK},qpairs={{shards}}")
BACKENDS = [URING, EPOLL, DPDK]

# For tests of the choice itself, and of what no back end affects.
AUTOMATIC = Backend("auto", ("--io", "auto"))
