"""The trials of topic views: through one, and through a client that does its work."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from admin import call
from contenders import HOST, MQTT_JS, Contender, Site
from processes import Method, TrialFailure, generate, last_line, require_pinned, running

PATH_ONLY = "map ?depot/ to fleet/<path(1)>"
EXPANDING = "map ?depot/ to fleet/<path(1)>/<expand(/readings,/id)>"
# None selects the generator's topics, fleet/r{region}/dev{device}/engine/temp. The last five share
# leading levels with them.
OTHER_SELECTORS = (
    "depot/site{n}/state",
    "?plant{n}/.*/temp",
    "*site{n}/.*/alarm",
    "#yard/{n}////?dock{n}//",
    "filter 'port/*/crane{n}/>'",
    "fleet/r{region}/dev{device}/engine/oil{n}",
    "?fleet/r{region}/van{n}/",
    "?fleet/.*/trailer{n}/.*",
    "*fleet/r{region}/pump{n}/.*",
    "filter 'fleet/*/dev{device}/door{n}/>'",
)
OTHER_VIEWS = 1000
# Node compiles hot code as it runs.
JIT_WARM_UP_SECONDS = 2.0
NODE_ENVIRONMENT = {**os.environ, "NODE_PATH": "/usr/share/nodejs", "NODE_ENV": "production"}


def put_view(site: Site, name: str, spec: str) -> None:
    call(site, "PUT", f"views/{name}", {"spec": spec})


def put_other_views(site: Site, count: int) -> None:
    for number in range(count):
        turn, kind = divmod(number, len(OTHER_SELECTORS))
        pair = turn % 16
        selector = OTHER_SELECTORS[kind].format(n=number, region=pair % 10, device=1000 + pair)
        put_view(site, f"other{number}", f"map {selector} to other/{number}/<path(1)>")


def mqtt_js_version() -> str:
    script = "`${require('mqtt/package.json').version}, on Node.js ${process.versions.node}`"
    answer = subprocess.run(["node", "-p", script], env=NODE_ENVIRONMENT, capture_output=True,
                            text=True, check=False, timeout=10)
    return answer.stdout.strip() or "of unknown version"


@contextmanager
def splitter(site: Site, cpu: int) -> Iterator[int]:
    """Gives the MQTT.js client's process id once it has subscribed."""
    log_path = site.folder / "splitter.log"
    with log_path.open("w") as log, subprocess.Popen(
            ["node", Path(__file__).with_name("splitter.js"), HOST, str(site.port)],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, env=NODE_ENVIRONMENT,
            preexec_fn=lambda: os.sched_setaffinity(0, {cpu})) as client:
        try:
            if client.stdout is None or not client.stdout.readline():
                raise TrialFailure(f"MQTT.js did not subscribe: {last_line(log_path.read_text())}")
            yield client.pid
        finally:
            client.kill()


def run_splitter(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    """The client has a CPU to itself, and the broker that serves it is not counted."""
    warmed = replace(method, warm_up_seconds=max(method.warm_up_seconds, JIT_WARM_UP_SECONDS))
    with running(contender, site, {method.generator_cpu}), splitter(site, site.broker_cpu) as pid:
        return generate(contender, site, pid, warmed, contender.scenario(site))


def run_through_view(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    if contender.name == MQTT_JS:
        return run_splitter(contender, site, method)
    with running(contender, site, {method.broker_cpu}) as pid:
        put_view(site, "bench", EXPANDING if site.workload.startswith("expand") else PATH_ONLY)
        figures = generate(contender, site, pid, method, contender.scenario(site))
        require_pinned(pid, {method.broker_cpu})
    return figures
