"""The programs of a trial: a broker on one core, and the generator on another."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from contenders import HOST, SWITCHYARD, Contender, Site

START_SECONDS = 20
# Beyond the phases whose length is chosen: connecting, subscribing and draining.
SPARE_SECONDS = 180
UNTIMED_SCENARIOS = ("subscribe", "idle", "million", "storm")


@dataclass(frozen=True)
class Method:
    generator: Path
    broker_cpu: int
    generator_cpu: int
    rounds: int
    seconds: float
    warm_up_seconds: float
    scale: float
    disk: str  # The folder in which durable workloads keep their data.


class TrialFailure(Exception):
    pass


def last_line(text: str) -> str:
    lines = text.strip().splitlines()
    return lines[-1] if lines else "it printed nothing"


def free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as one, socket.create_server((HOST, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def accepts(contender: Contender, port: int, log: Path) -> bool:
    # The kernel cannot reach a broker on memif, and a port may open before recovery has ended.
    if contender.program.name == SWITCHYARD:
        return " ready\n" in log.read_text(errors="replace")
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(contender: Contender, site: Site, cpus: set[int]) -> Iterator[int]:
    """Gives the broker's process id once it serves, and ends the broker afterwards, by SIGKILL."""
    log_path = site.folder / "log"
    with log_path.open("w") as log:
        broker = subprocess.Popen(
            [str(contender.program), *contender.arguments(site)], stdin=subprocess.DEVNULL,
            stdout=log, stderr=log, env={**os.environ, **contender.environment(site)},
            preexec_fn=lambda: os.sched_setaffinity(0, cpus))

    def require_alive() -> None:
        if broker.poll() is not None:
            raise TrialFailure(f"the broker exited with status {broker.returncode}: "
                               f"{last_line(log_path.read_text(errors='replace'))}")

    try:
        deadline = time.monotonic() + START_SECONDS
        while not accepts(contender, site.port, log_path):
            require_alive()
            if time.monotonic() > deadline:
                raise TrialFailure(f"the broker did not listen within {START_SECONDS} s")
            time.sleep(0.01)
        try:
            yield broker.pid
        finally:
            require_alive()
    finally:
        # Nothing of its state is wanted, and a peer takes seconds to free a million filters.
        broker.kill()
        broker.wait()


def require_pinned(pid: int, cpus: set[int]) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            allowed = os.sched_getaffinity(int(thread.name))
        except ProcessLookupError:
            continue
        if not allowed <= cpus:
            raise TrialFailure(f"a thread of the broker moved to CPUs {sorted(allowed)}")


def generate(contender: Contender, site: Site, pid: int | list[int], method: Method,
             scenario: list[str]) -> dict[str, float]:
    """A cluster has several processes, and the figures count them all."""
    pids = pid if isinstance(pid, list) else [pid]
    return bench(method, method.generator_cpu,
                 [*scenario, "--broker", f"{contender.host}:{site.port}",
                  "--protocol", contender.protocol, "--pid", ",".join(map(str, pids))])


def bench(method: Method, cpu: int, words: list[str]) -> dict[str, float]:
    times = []
    if "--messages" not in words:
        times = ["--warm-up", str(method.warm_up_seconds)]
        times += [] if words[0] in UNTIMED_SCENARIOS else ["--seconds", str(method.seconds)]
    run = subprocess.run(
        [str(method.generator), "bench", *words, *times, "--scale", str(method.scale), "--json"],
        capture_output=True, text=True, errors="replace", check=False,
        timeout=method.seconds + 2 * method.warm_up_seconds + SPARE_SECONDS,
        preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    if run.returncode != 0:
        raise TrialFailure(last_line(run.stderr).removeprefix("switchyard bench: "))
    return {key: value for key, value in json.loads(run.stdout).items()
            if not isinstance(value, str)}
