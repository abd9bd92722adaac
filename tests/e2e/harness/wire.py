"""MQTT packets as bytes, for what a real client will not send. Versions are 4 (3.1.1) and 5."""

import struct

CONNECT, CONNACK, PUBLISH, PUBACK, SUBSCRIBE, SUBACK = 1, 2, 3, 4, 8, 9
PUBREC, PUBREL, PUBCOMP = 5, 6, 7
PINGREQ, PINGRESP, DISCONNECT = 12, 13, 14

TOPIC_ALIAS_MAXIMUM, TOPIC_ALIAS, SESSION_EXPIRY, USER_PROPERTY = 0x22, 0x23, 0x11, 0x26
MESSAGE_EXPIRY, WILL_DELAY = 0x02, 0x18

NO_RETAINED = 0x20  # A subscription's option.

NOT_AUTHORIZED = 0x87
SERVER_SHUTTING_DOWN = 0x8B
SESSION_TAKEN_OVER = 0x8E
QUOTA_EXCEEDED = 0x97


def varint(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def u16(number):
    return struct.pack("!H", number)


def counted(text):
    data = text.encode() if isinstance(text, str) else text
    return u16(len(data)) + data


def packet(first_byte, body=b""):
    return bytes([first_byte]) + varint(len(body)) + body


def u16_property(identifier, number):
    return bytes([identifier]) + u16(number)


def user_property(name, value):
    return bytes([USER_PROPERTY]) + counted(name) + counted(value)


def _properties(version, properties=b""):
    return varint(len(properties)) + properties if version == 5 else b""


def connect(client_id, version=5, persistent=False, will=None, properties=b"", username=None,
            password=None, will_qos=0, will_delay=0):
    """A will is (topic, payload). There is no keep-alive."""
    flags = (0 if persistent else 0x02) | (0x04 | will_qos << 3 if will else 0)
    flags |= (0 if username is None else 0x80) | (0 if password is None else 0x40)
    if persistent:
        properties += struct.pack("!BI", SESSION_EXPIRY, 3600)
    body = counted("MQTT") + bytes([version, flags]) + u16(0) + _properties(version, properties)
    body += counted(client_id)
    if will:
        delay = struct.pack("!BI", WILL_DELAY, will_delay) if will_delay else b""
        body += _properties(version, delay) + counted(will[0]) + counted(will[1])
    body += b"".join(counted(text) for text in (username, password) if text is not None)
    return packet(CONNECT << 4, body)


def publish(topic, payload=b"", qos=0, packet_id=1, retain=False, version=5, properties=b"",
            duplicate=False):
    head = counted(topic) + (u16(packet_id) if qos else b"") + _properties(version, properties)
    return packet(PUBLISH << 4 | duplicate << 3 | qos << 1 | retain, head + payload)


def puback(packet_id, reason=0):
    return packet(PUBACK << 4, u16(packet_id) + (bytes([reason]) if reason else b""))


def acknowledgement(packet_type, packet_id):
    """A PUBREC, PUBREL or PUBCOMP."""
    return packet(packet_type << 4 | (0x02 if packet_type == PUBREL else 0), u16(packet_id))


def subscribe(topic_filter, qos=0, version=5):
    body = u16(1) + _properties(version) + counted(topic_filter) + bytes([qos])
    return packet(SUBSCRIBE << 4 | 0x02, body)


def pingreq():
    return packet(PINGREQ << 4)


def disconnect():
    return packet(DISCONNECT << 4)
