"""A stream, as the REST API shows it."""

from harness.admin import Admin
from harness.waiting import wait_until


class Stream:
    """Creates it. Without `topics`, it records plant/flow and what lies below."""

    def __init__(self, broker, name="plant/flow", **settings):
        self.admin = Admin(broker)
        self.name = name
        self.path = f"streams/{name}"
        self.admin.put(self.path, settings, expect=201)

    def change(self, **settings):
        return self.admin.put(self.path, self.admin.get(self.path) | settings, expect=200)

    def status(self, field):
        """That figure of each partition."""
        return [partition[field] for partition in self.admin.get(self.path)["partition_status"]]

    def messages(self, partition=0, limit=100):
        return self.admin.items(f"{self.path}/messages?partition={partition}", limit)

    def payloads(self, partition=0):
        return [message["payload"] for message in self.messages(partition)]

    def subscription(self, name="work", **settings):
        return Subscription(self, name, settings)


class Subscription:
    def __init__(self, stream, name, settings):
        self.admin = stream.admin
        self.path = f"{stream.path}/subscriptions/{name}"
        self.filter = f"$sub/{stream.name}/{name}"
        self.admin.put(self.path, settings, expect=201)

    def post(self, action, expect=None, **body):
        return self.admin.post(f"{self.path}/{action}", body, expect)

    def pull(self, count):
        items = []
        while len(items) < count:
            pulled = self.post("pull", max=count - len(items), wait="20s")["items"]
            assert pulled, f"only {items} came"
            items += pulled
        return items

    def acknowledge(self, items):
        return self.post("ack", ack_ids=[item["ack_id"] for item in items])["acknowledged"]

    def wait_for(self, **figures):
        return wait_until(lambda: self.admin.get(self.path),
                          lambda answer: figures.items() <= answer.items(), figures)
