"""One trial: a fresh broker on one core, and the generator against it on another."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from contenders import HOST, STORM, Contender, Site
from logins import login_storm

START_SECONDS = 20
# Beyond the phases whose length is chosen: connecting, subscribing and draining.
SPARE_SECONDS = 180


@dataclass(frozen=True)
class Method:
    generator: Path
    broker_cpu: int
    generator_cpu: int
    rounds: int
    seconds: float
    warm_up_seconds: float
    scale: float


@dataclass
class Trial:
    workload: str
    contender: str
    round: int
    figures: dict[str, float] = field(default_factory=dict)
    failure: str | None = None


class TrialFailure(Exception):
    pass


def last_line(text: str) -> str:
    lines = text.strip().splitlines()
    return lines[-1] if lines else "it printed nothing"


def free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as one, socket.create_server((HOST, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def accepts(contender: Contender, port: int, log: Path) -> bool:
    # The kernel cannot reach a broker on memif.
    if contender.host != HOST:
        return log.read_text(errors="replace").endswith(" ready\n")
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(contender: Contender, site: Site, cpus: set[int]) -> Iterator[int]:
    """Gives the broker's process id once its port accepts, and ends the broker afterwards."""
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


def generate(contender: Contender, site: Site, pid: int, method: Method) -> dict[str, float]:
    run = subprocess.run(
        [str(method.generator), "bench", *contender.scenario(site),
         "--broker", f"{contender.host}:{site.port}",
         "--protocol", contender.protocol, "--pid", str(pid), "--seconds", str(method.seconds),
         "--warm-up", str(method.warm_up_seconds), "--scale", str(method.scale), "--json"],
        capture_output=True, text=True, errors="replace", check=False,
        timeout=method.seconds + 2 * method.warm_up_seconds + SPARE_SECONDS,
        preexec_fn=lambda: os.sched_setaffinity(0, {method.generator_cpu}))
    if run.returncode != 0:
        raise TrialFailure(last_line(run.stderr).removeprefix("switchyard bench: "))
    return {key: value for key, value in json.loads(run.stdout).items()
            if not isinstance(value, str)}


def run_trial(contender: Contender, workload: str, round_number: int, method: Method) -> Trial:
    trial = Trial(workload, contender.name, round_number)
    try:
        with tempfile.TemporaryDirectory(prefix="switchyard-compare-") as folder:
            site = Site(workload, Path(folder), *free_ports(), method.broker_cpu)
            cpus = {method.broker_cpu}
            if site.shards == 2 or contender.spreads:
                cpus.add(method.generator_cpu)
            storm = contender.name == STORM and login_storm(HOST, site.port, site.broker_cpu)
            with running(contender, site, cpus) as pid, storm or nullcontext():
                trial.figures = generate(contender, site, pid, method)
                require_pinned(pid, cpus)
    except subprocess.TimeoutExpired as expired:
        trial.failure = f"the run did not end within {expired.timeout:.0f} s"
    except (TrialFailure, OSError, subprocess.CalledProcessError) as failure:
        trial.failure = str(failure)
    return trial
