"""Hand-made Ethernet frames, put on the test network's link."""

import socket
import struct

from harness.network import BROKER_HOST, BROKER_LINK, CLIENT_LINK, ip

SYN, RESET, ACK = 0x02, 0x04, 0x10
EVERY_PROTOCOL = 3


def checksum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + bytes(len(data) % 2)))
    return struct.pack("!H", -total % 0xFFFF)


def mac_of(link):
    return bytes.fromhex(ip(f"-brief link show {link}").split()[2].replace(":", ""))


def open_link():
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    link.bind((CLIENT_LINK, 0))
    return link


def ethernet(kind, vlan=None):
    tag = struct.pack("!HH", 0x8100, vlan) if vlan else b""
    return mac_of(BROKER_LINK) + mac_of(CLIENT_LINK) + tag + struct.pack("!H", kind)


def arp_request(sender, target):
    return (b"\0\1\x08\0\6\4\0\1" + mac_of(CLIENT_LINK) + socket.inet_aton(sender) + bytes(6)
            + socket.inet_aton(target))


def segment(source, port, flags, sequence, payload=b""):
    """An IPv4 packet for the broker, from an address and port."""
    addresses = socket.inet_aton(source[0]) + socket.inet_aton(BROKER_HOST)
    tcp = struct.pack("!HHIIBBH", source[1], port, sequence, 0, 5 << 4, flags, 65535)
    size = 20 + len(payload)
    tcp += checksum(addresses + struct.pack("!HH", 6, size) + tcp + bytes(4) + payload) + bytes(2)
    header = struct.pack("!HHIBB", 0x4500, 20 + size, 0, 64, 6)
    return header + checksum(header + addresses) + addresses + tcp + payload
