"""The trials that store: ingest, a lone publish, consuming, and backlogs across a kill -9."""

import os
import re
import subprocess
import time
from pathlib import Path

from contenders import (BACKLOG_WORKLOADS, BARE_DISK, JETSTREAM, PARTITIONED, TENTH, Contender,
                        Site)
from processes import Method, TrialFailure, bench, generate, require_pinned, running
from streams import JetStream, OurStream

CONSUMED_MESSAGES = 1_000_000
BACKLOG_MESSAGES = 10_000_000
SESSION = ["--persistent", "--filter", "fleet/#"]


def file_system_of(folder: str) -> str:
    answer = subprocess.run(["df", "--output=fstype", folder], capture_output=True, text=True,
                            check=False)
    if answer.returncode != 0:
        raise ValueError(f"--disk: {answer.stderr.strip()}")
    kind = answer.stdout.split()[-1]
    if kind in ("tmpfs", "ramfs"):
        raise ValueError(f"{folder} is in memory ({kind}); give --disk a folder on a real disk")
    return kind


def mebibytes(pid: int, key: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{key}:\s*(\d+)", status, re.MULTILINE)[0]) / 1024


def evict_from_page_cache(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def messages(count: float) -> list[str]:
    return ["--messages", str(round(count))]


def require_stored(stream: OurStream | JetStream, acknowledged: float) -> None:
    if (stored := stream.messages()) != acknowledged:
        raise TrialFailure(f"{acknowledged} messages were acknowledged, and {stored} are stored")


def run_stream(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    stream: OurStream | JetStream = OurStream(site, 256 if contender.name == PARTITIONED else 1)
    if contender.name == JETSTREAM:
        stream = JetStream(site)
    consumes = site.workload == "consume"
    with running(contender, site, {method.broker_cpu}) as pid:
        stream.create()
        figures = generate(contender, site, pid, method,
                           ["ingest", *messages(CONSUMED_MESSAGES * method.scale)] if consumes
                           else contender.scenario(site))
        require_stored(stream, figures["acknowledged"])
        if consumes:
            stream.add_subscription()
            figures = generate(contender, site, pid, method,
                               ["consume", *messages(figures["acknowledged"])])
        require_pinned(pid, {method.broker_cpu})
    return figures


def run_backlog(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    count = BACKLOG_MESSAGES * method.scale / (10 if contender.name == TENTH else 1)
    consume = ["consume", *(SESSION if site.workload == "session-backlog" else [])]
    with running(contender, site, {method.broker_cpu}) as pid:
        if site.workload == "session-backlog":
            generate(contender, site, pid, method, [*consume, *messages(0)])
        else:
            OurStream(site).create()
            OurStream(site).add_subscription()
        stored = generate(contender, site, pid, method, ["ingest", *messages(count)])
        figures = {"messages": stored["acknowledged"], "filled_mib": mebibytes(pid, "VmRSS")}

    evict_from_page_cache(site.folder / "data")
    started = time.monotonic()
    with running(contender, site, {method.broker_cpu}) as pid:
        figures["start_ms"] = 1000 * (time.monotonic() - started)
        figures["restarted_mib"] = mebibytes(pid, "VmRSS")
        figures["start_peak_mib"] = mebibytes(pid, "VmHWM")
        drained = generate(contender, site, pid, method, [*consume, *messages(figures["messages"])])
        figures["messages_per_second"] = drained["messages_per_second"]
        figures["peak_mib"] = mebibytes(pid, "VmHWM")
    return figures


def run_durable(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    os.sync()  # What the last trial left the disk to do is not this one's.
    if contender.name == BARE_DISK:
        return bench(method, method.broker_cpu,
                     [*contender.scenario(site), "--bare-disk", str(site.folder)])
    run = run_backlog if site.workload in BACKLOG_WORKLOADS else run_stream
    return run(contender, site, method)
