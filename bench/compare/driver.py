"""Runs Switchyard, its peers and the floor through the same workloads, and reports the ratios."""

import argparse
import json
import os
import platform
import re
import resource
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Callable, Sequence

from contenders import (DURABLE_WORKLOADS, MQTT_JS, REPLICATING_WORKLOADS, SYNCING_WORKLOADS,
                        WORKLOADS, Contender, Role, contenders)
from durable import file_system_of
from plot import save_plots
from processes import Method
from scores import rows_of
from table import markdown
from trial import Trial, run_trial
from views import mqtt_js_version


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    add("--dpdk", action="append", default=[], help=argparse.SUPPRESS)
    add("--workloads", metavar="A,B", help=f"of {', '.join(WORKLOADS)} (default: all)")
    names = [each.name for each in contenders(Path(), Path(), ["memif", "af-xdp"])]
    add("--brokers", metavar="A,B", help=f"of {', '.join(names)} (default: all)")
    add("--flashmq", type=Path, metavar="PATH", help="FlashMQ's program; it runs only when given")
    add("--rounds", type=positive(int), default=5, help="default: %(default)s")
    add("--seconds", type=positive(float), default=1.0, help="of each trial (default: %(default)s)")
    add("--warm-up", type=positive(float), default=0.3, metavar="SECONDS",
        help="default: %(default)s")
    add("--scale", type=positive(float), default=1.0, help="below 1, shrinks the workloads")
    add("--disk", type=Path, metavar="FOLDER",
        help="where durable workloads keep their data (default: the build folder)")
    add("--output", type=Path, metavar="FOLDER", help="default: compare, in the build folder")
    return parser


def choose(flag: str, text: str | None, known: Sequence[str]) -> list[str]:
    wanted = known if text is None else text.split(",")
    for name in wanted:
        if name not in known:
            hint = "give --flashmq PATH" if name == "flashmq" else f"choose from {', '.join(known)}"
            raise ValueError(f'{flag}: "{name}" is not available; {hint}')
    return [name for name in known if name in wanted]


def two_cpus() -> tuple[int, int]:
    """One for the broker and one for the generator, on separate cores where there are two."""
    *others, last = sorted(os.sched_getaffinity(0))
    if not others:
        raise ValueError("a comparison needs two CPUs, and this process may use only one")

    def core_of(cpu: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(cpu)

    apart = [cpu for cpu in others if core_of(cpu) != core_of(last)]
    return last, (apart or others)[-1]


def describe_setting(chosen: list[Contender]) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    setting = {
        "Processor": f"{model.group(1) if model else platform.machine()}, {os.cpu_count()} CPUs",
        "Kernel": f"{platform.system()} {platform.release()}",
        "Date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
    }
    if any(each.name == MQTT_JS for each in chosen):
        setting["MQTT.js"] = mqtt_js_version()
    return setting | {each.title: version for each in chosen if (version := each.version())}


def run_rounds(workloads: list[str], chosen: list[Contender], method: Method) -> list[Trial]:
    trials = []
    for number in range(1, method.rounds + 1):
        # A different broker goes first in each round, so that none always follows the same one.
        shift = (number - 1) % len(chosen)
        for workload in workloads:
            for contender in chosen[shift:] + chosen[:shift]:
                if workload not in contender.workloads:
                    continue
                print(f"round {number} of {method.rounds}, {workload}, {contender.title}: ",
                      end="", file=sys.stderr, flush=True)
                started = time.monotonic()
                trial = run_trial(contender, workload, number, method)
                outcome = "done" if trial.failure is None else f"FAILED: {trial.failure}"
                print(f"{outcome} ({time.monotonic() - started:.1f} s)", file=sys.stderr)
                trials.append(trial)
    return trials


def write_results(output: Path, trials: list[Trial], chosen: list[Contender], method: Method,
                  setting: dict[str, str]) -> None:
    rows = rows_of(trials, chosen)
    raw = {"setting": setting,
           "method": {key: value for key, value in asdict(method).items() if key != "generator"},
           "trials": [asdict(trial) for trial in trials]}
    (output / "results.json").write_text(json.dumps(raw, indent=2) + "\n")
    table = markdown(rows, trials, chosen, method, setting)
    (output / "results.md").write_text(table, encoding="utf-8")
    save_plots(rows, f"One core for each broker: {setting['Processor']}, {setting['Kernel']}",
               output / "results")
    print(table)
    print(f"Wrote results.md, .json, .svg and .png to {output}", file=sys.stderr)


def main() -> int:
    parser = make_parser()
    flags = parser.parse_args()
    output = flags.output or flags.build / "compare"
    everyone = contenders(flags.build, flags.flashmq and flags.flashmq.resolve(), flags.dpdk)
    try:
        workloads = choose("--workloads", flags.workloads, WORKLOADS)
        names = choose("--brokers", flags.brokers, [each.name for each in everyone])
        chosen = [each for each in everyone
                  if each.name in names and set(each.workloads) & set(workloads)]
        if not chosen:
            raise ValueError("none of these brokers can run any of these workloads")
        method = Method(flags.build / "switchyard", *two_cpus(), flags.rounds, flags.seconds,
                        flags.warm_up, flags.scale, str(flags.disk or flags.build))
        setting = describe_setting(chosen)
        if set(workloads) & {*DURABLE_WORKLOADS, *REPLICATING_WORKLOADS, *SYNCING_WORKLOADS}:
            setting["File system"] = file_system_of(method.disk)
        output.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as problem:
        parser.error(str(problem))

    # The brokers inherit this, and not all of them raise it for themselves.
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    # Unwinding ends the broker that is running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        trials = run_rounds(workloads, chosen, method)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    write_results(output, trials, chosen, method, setting)
    ours = {each.name for each in chosen if each.role is Role.OURS}
    return int(any(trial.failure is not None and trial.contender in ours for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
