"""The trials of fleet traffic that need more than a broker and one run of the generator."""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from contenders import SWITCHYARD, Contender, Site, contenders
from processes import Method, free_ports, generate, require_pinned, running
from streams import SUBSCRIPTION, OurStream

CAPACITY_ROUNDS = 3
# Of 16 messages each, so that every broker gets the same writes.
LOADED = ["gateways-qos1", "--batch", "16"]
# A p99.99 needs more messages than a second brings at the lowest rate.
LEAST_LOAD_SECONDS = 5


@functools.cache
def our_capacity(method: Method) -> float:
    """In messages a second. One run of the comparison measures it once."""
    ours = next(each for each in contenders(method.generator.parent, None, [])
                if each.name == SWITCHYARD)
    rates = []
    for _ in range(CAPACITY_ROUNDS):
        with tempfile.TemporaryDirectory(prefix="switchyard-compare-") as folder:
            site = Site(LOADED[0], Path(folder), *free_ports(), method.broker_cpu)
            with running(ours, site, {method.broker_cpu}) as pid:
                rates.append(generate(ours, site, pid, method, LOADED)["messages_per_second"])
    return median(rates)


def run_under_load(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    rate = max(1, round(our_capacity(method) * int(site.workload.removeprefix("load-")) / 100))
    longer = replace(method, seconds=max(method.seconds, LEAST_LOAD_SECONDS * method.scale))
    with running(contender, site, {method.broker_cpu}) as pid:
        figures = generate(contender, site, pid, longer, [*LOADED, "--rate", str(rate)])
        require_pinned(pid, {method.broker_cpu})
    return figures | {"held_percent": 100 * figures["messages_per_second"] / rate}


def run_into_stream(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    with running(contender, site, {method.broker_cpu}) as pid:
        OurStream(site).create()
        OurStream(site).add_subscription()
        figures = generate(contender, site, pid, method,
                           [*contender.scenario(site), "--filter", SUBSCRIPTION])
        require_pinned(pid, {method.broker_cpu})
    return figures
