"""One trial: a fresh broker on one core, and the generator against it on another."""

import subprocess
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from clusters import run_cluster
from contenders import (CLUSTER_WORKLOADS, DURABLE_WORKLOADS, EXPANDING_WORKLOADS, HOST,
                        LOAD_WORKLOADS, PATH_VIEW, SIDE_BY_SIDE_WORKLOADS, STORM, SWITCHYARD,
                        SYNCING_WORKLOADS, Contender, Site)
from durable import run_durable
from fleets import run_into_stream, run_under_load
from links import run_link
from logins import login_storm
from processes import Method, TrialFailure, free_ports, generate, require_pinned, running
from side_by_side import run_side_by_side
from views import run_through_view

# The p99 of a shorter run depends on whether the machine happened to pause.
LOGIN_STORM_SECONDS = 30


@dataclass
class Trial:
    workload: str
    contender: str
    round: int
    figures: dict[str, float] = field(default_factory=dict)
    failure: str | None = None


def run_volatile(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    cpus = {method.broker_cpu}
    if site.shards == 2 or contender.spreads:
        cpus.add(method.generator_cpu)
    if site.workload == "login-storm":
        method = replace(method, seconds=max(method.seconds, LOGIN_STORM_SECONDS))
    storm = contender.name == STORM and login_storm(HOST, site.port, site.broker_cpu)
    with running(contender, site, cpus) as pid, storm or nullcontext():
        figures = generate(contender, site, pid, method, contender.scenario(site))
        require_pinned(pid, cpus)
    return figures


def run_trial(contender: Contender, workload: str, round_number: int, method: Method) -> Trial:
    trial = Trial(workload, contender.name, round_number)
    run, parent = run_volatile, None
    if workload in DURABLE_WORKLOADS:
        run, parent = run_durable, method.disk
    elif workload in CLUSTER_WORKLOADS:
        run, parent = run_cluster, method.disk
    elif workload in LOAD_WORKLOADS:
        run = run_under_load
    elif (workload, contender.name) == ("fleet", SWITCHYARD):
        run, parent = run_into_stream, method.disk
    elif workload in SYNCING_WORKLOADS:
        parent = method.disk
    elif workload == "link":
        run, parent = run_link, method.disk
    elif workload in SIDE_BY_SIDE_WORKLOADS:
        run = run_side_by_side
    elif workload in EXPANDING_WORKLOADS or contender.name == PATH_VIEW:
        run, parent = run_through_view, method.disk
    try:
        with tempfile.TemporaryDirectory(prefix="switchyard-compare-", dir=parent) as folder:
            site = Site(workload, Path(folder), *free_ports(), method.broker_cpu)
            trial.figures = run(contender, site, method)
    except subprocess.TimeoutExpired as expired:
        trial.failure = f"the run did not end within {expired.timeout:.0f} s"
    except (TrialFailure, OSError, subprocess.CalledProcessError) as failure:
        trial.failure = str(failure)
    return trial
