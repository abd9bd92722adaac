"""Persistent sessions, a shared group, wills, retained values and a link, all in use at once."""
import collections
import contextlib
import itertools
import time

from campaign import wills
from campaign.client import end_all
from campaign.devices import Publisher, Subscriber
from campaign.session_history import Flow, SessionHistory, check_retained, check_wills
from campaign.visitors import Retainer, SessionEnder
from harness.backends import Backend
from harness.broker import Broker
from harness.links import Site
from harness.waiting import wait_until

# At the end, what has not come after so long without any news counts as missing.
QUIET_SECONDS = 10


class SessionLoad:
    """The far site listens on `far_host`, which the nodes must reach."""

    def __init__(self, cluster, far_host="127.0.0.1", rest_seconds=0.2):
        self.cluster = cluster
        self.history = SessionHistory()
        self.wills = wills.Wills(self.history, cluster.nodes)
        self._rest_seconds = rest_seconds
        self._publishers, self._subscribers = [], []
        self._roamers = []  # The publishers that roam, and whose readers do.
        self._arrivals = collections.defaultdict(list)  # By publisher: when, and which number.
        self._confirmed = set()
        self._probed = set()
        self._ender = SessionEnder(self.history, cluster.nodes, "ender")
        self._visitors = [self._ender, Retainer(self.history, cluster.nodes, "retainer")]
        with contextlib.ExitStack() as stack:
            self._far = Site(lambda _, **options: self._launch_far(stack, far_host, **options))
            stack.callback(lambda: end_all(self._publishers + self._subscribers + self._visitors))
            self._add_clients()
            self._start()
            self.close = stack.pop_all().close

    def _launch_far(self, stack, host, **options):
        broker = Broker(Backend("auto", (), host), self.cluster.folder / "far",
                        "--allow-anonymous", **options)
        stack.callback(broker.close)
        broker.wait_until_ready()
        return broker

    def _subscribe(self, name, topic_filter, qos, home, roams, take=None):
        self._subscribers.append(Subscriber(topic_filter, qos, take or self._take, self.history,
                                            self._nodes_for(home), name, home, roams))

    def _publish(self, name, reader, qos, home, roams, **options):
        self._publishers.append(Publisher(Flow(reader, qos), self._rest_seconds, self.history,
                                          self._nodes_for(home), name, home, roams, **options))

    def _nodes_for(self, home):
        return {home: self._far.broker} if home == "far" else self.cluster.nodes

    def _add_clients(self):
        homes = sorted(self.cluster.nodes)
        for (index, home), qos, roams in itertools.product(enumerate(homes), (1, 2), (False, True)):
            reader = f"{'roams' if roams else 'stays'}-{home}{qos}"
            self._subscribe(reader, f"mail/{reader}/#", qos, home, roams)
            self._publish(f"to-{reader}", reader, qos, homes[index - 1], roams)
            if roams:
                self._roamers.append(f"to-{reader}")
            # So a node that is cut off has a publisher that needs only a session which it leads.
            for near in homes if qos == 1 else ():
                self._publish(f"{near}-to-{reader}", reader, 1, near, False, persistent=False)
        for index, home in enumerate(homes):
            self._subscribe(f"member-{home}", "$share/crew/mail/crew/#", 2, home, index > 0)
        self._subscribe("export", "mail/export/#", 2, "far", False)
        self._subscribe("import", "mail/import/#", 2, homes[0], True)
        for qos in 1, 2:
            self._publish(f"to-crew{qos}", "crew", qos, homes[qos], True)
            self._publish(f"to-export{qos}", "export", qos, homes[qos], True)
            self._publish(f"to-import{qos}", "import", qos, "far", False)
        self._subscribe("executor", wills.FILTER, 2, homes[0], True,
                        lambda message: self.history.wills.append(message.payload.decode()))

    def _start(self):
        for subscriber in self._subscribers:
            subscriber.start()
        wait_until(lambda: [each.name for each in self._subscribers if not each.is_subscribed],
                   [].__eq__, "the subscriptions")
        self.cluster.any().api.put("links/far", {"url": self._far.url,
                                                 "export": {"allow": ["mail/export/#"]},
                                                 "import": {"allow": ["mail/import/#"]}})
        # A message crosses a link only once the other site's filters have.
        for reader, api in ("export", self.cluster.any().api), ("import", self._far.admin):
            wait_until(lambda: api.post("publish", {"topic": f"mail/{reader}/probe", "qos": 1,
                                                    "payload": "0"}),
                       lambda _: reader in self._probed, f"the link to {reader}")
        for client in self._publishers + self._visitors:
            client.start()
        self.await_progress()

    def _take(self, message):
        _, reader, publisher = message.topic.split("/")
        if publisher == "probe":
            return self._probed.add(reader)
        flow, number = self.history.flows[publisher], int(message.payload)
        flow.received.append(number)
        self._arrivals[publisher].append((time.monotonic(), number))
        if (publisher, number) in self._confirmed:
            flow.came_back.append(number)
        return lambda: self._confirmed.add((publisher, number))

    def mark(self):
        return time.monotonic(), {name: flow.sent for name, flow in self.history.flows.items()}

    def await_roamers(self, mark):
        """Until each pair that fails over has passed a message that was sent after the mark.
        Returns the seconds that it took."""
        began, sent = mark

        def first_arrival(name):
            return next((at for at, number in self._arrivals[name] if number >= sent[name]), None)

        return max(wait_until(lambda: first_arrival(name), bool, f"a message of {name}")
                   for name in self._roamers) - began

    def await_progress(self):
        """Until every publisher has had a new message acknowledged."""
        _, sent = self.mark()
        wait_until(lambda: [name for name, flow in self.history.flows.items()
                            if not flow.acknowledged or flow.acknowledged[-1] < sent[name]],
                   [].__eq__, "every session to take messages")

    def longest_pause(self):
        """In seconds, of the pairs that fail over. It includes a publisher's rest."""
        return max(later - earlier for name in self._roamers
                   for (earlier, _), (later, _) in itertools.pairwise(self._arrivals[name]))

    def _count_awaited(self):
        history = self.history
        history.retained = {
            name: {each["topic"]: each["payload"] for each in node.api.items("retained", 1000)}
            for name, node in self.cluster.nodes.items()}
        return (sum(len(set(flow.acknowledged) - set(flow.received))
                    for flow in history.flows.values()) + len(check_retained(history))
                + sum(each.startswith("missing") for each in check_wills(history)))

    def finish(self):
        """Returns the history."""
        self.await_progress()
        end_all(self._visitors)
        for publisher in self._publishers:
            publisher.goes_on = False
        wait_until(lambda: [each.name for each in self._publishers if not each.is_done],
                   [].__eq__, "the last acknowledgements")
        # A will that is not due would come this late.
        earliest_end = time.monotonic() + wills.GRACE_SECONDS + 1
        self._ender.look_for_sessions()
        last_count, last_news = None, None
        while (count := self._count_awaited()) or time.monotonic() < earliest_end:
            if count != last_count:
                last_count, last_news = count, time.monotonic()
            if time.monotonic() > last_news + QUIET_SECONDS:
                break
            time.sleep(0.2)
        self.close()
        return self.history

    def summary(self):
        history = self.history
        return (f"{sum(len(flow.acknowledged) for flow in history.flows.values())} acknowledged "
                f"for sessions, {len(history.resumptions)} resumptions, {len(history.wills)} "
                f"wills, {len(history.retained_due)} retained topics")
