"""What a feature costs the traffic around it. Trials drift by more than such targets allow, so two
brokers stay up, one with the feature and one without, and take short turns."""

from contextlib import ExitStack
from dataclasses import replace
from statistics import median

from admin import call
from contenders import Contender, Site
from processes import Method, TrialFailure, free_ports, generate, require_pinned, running
from views import OTHER_VIEWS, put_other_views

PAIRS_A_ROUND = 8
# The generator's topics, with one level of each of the dearer kinds.
EVENT = {
    "template": "fleet/{region}/{device}/engine/temp",
    "levels": {"region": {"enum": [f"r{number}" for number in range(10)]},
               "device": {"pattern": "dev[0-9]+"}},
    "enforce": "reject",
}


def require_effect(site: Site, feature: str) -> None:
    if feature == "enforced" and not call(site, "GET", "events/bench")["traffic"]["checked"]:
        raise TrialFailure("the event checked no message")
    if feature == "sampled" and not call(site, "GET", "discovery")["items"]:
        raise TrialFailure("discovery saw no topic")


def run_side_by_side(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    scenario, _, feature = site.workload.partition("-")
    flags = ["--discovery-topics", "0"] if feature == "sampled" else []
    plain = replace(contender, arguments=lambda where: [*contender.arguments(where), *flags])
    brief = replace(method, seconds=method.seconds / 4, warm_up_seconds=method.warm_up_seconds / 4)
    cpus = {method.broker_cpu}
    with ExitStack() as brokers:
        pid = brokers.enter_context(running(contender, site, cpus))
        # Only now are the first broker's ports no longer free.
        bare = Site(site.workload, site.folder / "bare", *free_ports(), site.broker_cpu)
        bare.folder.mkdir()
        bare_pid = brokers.enter_context(running(plain, bare, cpus))
        costs: dict[Site, list[float]] = {site: [], bare: []}
        if feature == "beside-views":
            put_other_views(site, round(OTHER_VIEWS * method.scale))
        elif feature == "enforced":
            call(site, "PUT", "events/bench", EVENT)
        turns = [(site, pid), (bare, bare_pid)]
        for _ in range(PAIRS_A_ROUND):
            for where, process in turns:
                figures = generate(contender, where, process, brief, [scenario])
                costs[where].append(figures["cpu_ns_per_message"])
                require_pinned(process, cpus)
            turns.reverse()
        require_effect(site, feature)
    ratios = [beside / alone for beside, alone in zip(costs[site], costs[bare])]
    return {"cpu_ns_per_message": median(costs[site]), "bare_ns_per_message": median(costs[bare]),
            "slowdown_percent": 100 * (median(ratios) - 1)}
