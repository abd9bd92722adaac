"""Paho, with calls that wait for the broker's answer."""

import queue
import socket

from paho.mqtt import client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from harness.waiting import DEADLINE_SECONDS

VERSIONS = {"31": mqtt.MQTTv31, "311": mqtt.MQTTv311, "5": mqtt.MQTTv5}


def _properties(packet_type, values):
    if not values:
        return None
    properties = Properties(packet_type)
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


def _next(events, what):
    try:
        return events.get(timeout=DEADLINE_SECONDS)
    except queue.Empty:
        raise AssertionError(f"gave up waiting for {what}") from None


class PahoClient:
    """Keyword arguments in CamelCase are MQTT 5 properties, under Paho's names."""

    def __init__(self, client_id, version="5", persistent=False, will=None):
        self._connect_options = {}
        if version == "5":
            expiry = {"SessionExpiryInterval": 3600} if persistent else {}
            self._connect_options = {"clean_start": not persistent,
                                     "properties": _properties(PacketTypes.CONNECT, expiry)}
        self._answers = queue.SimpleQueue()
        self._published = queue.SimpleQueue()
        self._messages = queue.SimpleQueue()
        self._client = client = mqtt.Client(
            client_id, clean_session=None if version == "5" else not persistent,
            protocol=VERSIONS[version], reconnect_on_failure=False)
        if will:
            client.will_set(*will)
        client.on_socket_open = lambda _, __, opened: opened.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect = lambda _, __, *answer: self._answers.put(answer)
        client.on_subscribe = lambda _, __, *answer: self._answers.put(answer)
        client.on_unsubscribe = lambda _, __, *answer: self._answers.put(answer)
        client.on_publish = lambda _, __, packet_id: self._published.put(packet_id)
        client.on_message = lambda _, __, message: self._messages.put(message)

    def connect(self, host, port):
        self._client.connect(host, port, **self._connect_options)
        self._client.loop_start()
        flags, reason, *_ = _next(self._answers, "CONNACK")
        assert reason == 0
        self.session_present = bool(flags["session present"])

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def subscribe(self, topic_filter, qos=0, options=None, **properties):
        self._client.subscribe(topic_filter, qos, options,
                               _properties(PacketTypes.SUBSCRIBE, properties))
        granted = _next(self._answers, "SUBACK")[1]
        assert list(granted) == [qos]
        return self

    def unsubscribe(self, topic_filter):
        self._client.unsubscribe(topic_filter)
        _next(self._answers, "UNSUBACK")

    def publish(self, topic, payload=b"", qos=0, retain=False, **properties):
        self.publish_all([(topic, payload)], qos, retain, **properties)

    def publish_all(self, messages, qos=0, retain=False, **properties):
        """Sends (topic, payload) pairs without pausing, then waits until all are complete."""
        for topic, payload in messages:
            self._client.publish(topic, payload, qos, retain,
                                 _properties(PacketTypes.PUBLISH, properties))
        for _ in messages:
            _next(self._published, "a publish to complete")

    def message(self):
        return _next(self._messages, "a message")

    def messages(self, count):
        return [self.message() for _ in range(count)]

    def messages_so_far(self):
        return self.messages(self._messages.qsize())

    def messages_until(self, payload):
        """What comes before a sentinel, which shows that nothing else is on its way."""
        messages = []
        while (message := self.message()).payload != payload:
            messages.append(message)
        return messages
