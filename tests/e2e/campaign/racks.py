"""A network namespace for each node. The tests' own routes between them, and has etcd and the
clients, so its firewall decides who hears whom."""
import contextlib
import os
from pathlib import Path

from harness.backends import Backend
from harness.cluster import Cluster, Etcd
from harness.network import inside, ip, new_namespace
from harness.programs import output_of

HUB = "10.97.0.1"


class Racks(Cluster):
    def __init__(self, folder, names, program):
        self._program = program
        self._undo = contextlib.ExitStack()
        self._hosts = {name: f"10.97.{index}.2" for index, name in enumerate(names, 1)}
        ip(f"address add {HUB}/32 dev lo")
        self._undo.callback(ip, f"address delete {HUB}/32 dev lo")
        self._namespaces = {name: self._add_rack(name) for name in names}
        self._nft("add table ip faults")
        self._undo.callback(self._nft, "delete table ip faults")
        for hook in ("forward", "input"):
            self._nft(f"add chain ip faults {hook} {{ type filter hook {hook} priority 0; }}")
        super().__init__(self._undo.enter_context(contextlib.closing(Etcd(folder / "etcd", HUB))),
                         folder)

    def _add_rack(self, name):
        namespace = self._undo.enter_context(new_namespace())
        host, link = self._hosts[name], f"rack-{name}"
        router = host.removesuffix("2") + "1"
        ip(f"link add name {link} type veth peer name up0 "
           f"netns /proc/{os.getpid()}/fd/{namespace.fileno()}")
        self._undo.callback(ip, f"link delete {link}")
        ip(f"address add {router}/24 dev {link}")
        ip(f"link set {link} up")
        Path(f"/proc/sys/net/ipv4/conf/{link}/forwarding").write_text("1")
        with inside(namespace):
            ip(f"address add {host}/24 dev up0")
            ip("link set dev up0 up")
            ip(f"route add default via {router}")
        return namespace

    @staticmethod
    def _nft(command):
        output_of("nft", command)

    def launch(self, name, *flags, **options):
        host = self._hosts[name]
        with inside(self._namespaces[name]):
            return super().launch(name, "--allow-anonymous", *flags, admin=f"{host}:0",
                                  backend=Backend("auto", (), host), program=self._program,
                                  **options)

    def cut(self, sender, receiver):
        """One way. The receiver may be "etcd"."""
        hook, match = (("input", f"tcp dport {self.etcd.address.partition(':')[2]}")
                       if receiver == "etcd" else ("forward", f"ip daddr {self._hosts[receiver]}"))
        self._nft(f"add rule ip faults {hook} ip saddr {self._hosts[sender]} {match} drop")

    def mend(self):
        self._nft("flush table ip faults")

    def close(self):
        with self._undo:
            self.mend()
            super().close()
