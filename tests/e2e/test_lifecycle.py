"""Starting, stopping and starting again."""

import os
import signal
import sys
from pathlib import Path

import pytest

from harness import wire
from harness.backends import AUTOMATIC, URING
from harness.broker import Broker, serve_command
from harness.programs import error_of
from harness.waiting import wait_until

WITHOUT_IO_URING = [sys.executable, Path(__file__).parent / "harness" / "without_io_uring.py"]
CPUS = sorted(os.sched_getaffinity(0))


def assert_delivers(broker):
    subscribers = [broker.raw(f"client{number}").subscribe("a") for number in range(32)]
    assert broker.raw().publish("a", b"hello") == 0
    assert {subscriber.message().payload for subscriber in subscribers} == {b"hello"}


def threads_of(broker):
    """The name of each thread, with the CPUs that it may use."""
    return [((task / "comm").read_text().strip(), os.sched_getaffinity(int(task.name)))
            for task in Path(f"/proc/{broker.pid}/task").iterdir()]


def shard_cpus(broker):
    return [cpus for name, cpus in sorted(threads_of(broker)) if name.startswith("shard-")]


def test_sigterm_flushes_what_is_queued_and_then_says_shutting_down(broker):
    subscriber = broker.raw("behind", small_window=True).subscribe("feed")
    old = broker.raw("old", version=4)
    publisher = broker.raw("publisher")
    for number in range(128):
        assert publisher.publish("feed", bytes([number]) * 65536) == 0
    assert broker.metric("sent_bytes_total") < 128 * 65536, "nothing is left to flush"

    broker.terminate()
    broker.log.wait_for("stopping")
    assert [(payload[0], len(payload)) for payload in subscriber.payloads(128)] == [
        (number, 65536) for number in range(128)]
    assert subscriber.disconnection()[0] == wire.SERVER_SHUTTING_DOWN
    assert publisher.disconnection()[0] == wire.SERVER_SHUTTING_DOWN
    assert old.at_end()


def test_sighup_leaves_the_broker_running(any_broker):
    client = any_broker.raw()
    os.kill(any_broker.pid, signal.SIGHUP)
    any_broker.log.wait_for("SIGHUP")
    client.ping()


# The kernel tears a killed process's ring down later, so a restart races with that: try often.
@pytest.mark.parametrize("end, restarts", [(Broker.stop, 1), (Broker.kill, 10)],
                         ids=["SIGTERM", "SIGKILL"])
def test_a_broker_restarts_at_once_on_the_same_ports_and_folder(start, end, restarts):
    first = latest = start()
    token = first.token()
    assert_delivers(first)
    for _ in range(restarts):
        end(latest)
        latest = start(listen=first.address, admin=first.admin, data_dir=first.data_dir)
        assert (latest.address, latest.token()) == (first.address, token)
        assert_delivers(latest)


def test_io_auto_chooses_io_uring_where_the_kernel_allows_it(launch):
    if refusal := URING.refusal():
        pytest.skip(refusal)
    assert launch(AUTOMATIC, shards=1).metric("build_info", io="io_uring") == 1


def test_io_auto_falls_back_to_epoll_and_logs_why(launch, shards):
    broker = launch(AUTOMATIC, shards=shards, wrapper=WITHOUT_IO_URING)
    broker.log.wait_for("using epoll", "io_uring", "Operation not permitted", "seccomp")
    assert broker.metric("build_info", io="epoll") == 1
    assert_delivers(broker)


def test_io_uring_fails_with_one_line_where_it_is_blocked(tmp_path):
    line = error_of(*WITHOUT_IO_URING, *serve_command(URING, tmp_path))
    assert "io_uring" in line and "seccomp" in line


def test_busy_poll_delivers_and_keeps_idle_shards_running(start):
    broker = start("--busy-poll")
    assert_delivers(broker)
    before = broker.metric("shard_cpu_seconds_total")
    wait_until(lambda: broker.metric("shard_cpu_seconds_total") - before,
               lambda seconds: seconds > 0.2, "the idle shards to use CPU time")


@pytest.mark.parametrize("flags", [[], ["--busy-poll"]], ids=["sleeping", "busy"])
def test_more_shards_than_cpus_work_and_stay_inside_the_cpu_set(launch, backend, flags):
    broker = launch(backend, *flags, shards=5, wrapper=["taskset", "-c", CPUS[-1]])
    assert_delivers(broker)
    broker.assert_crossed_shards()
    assert len(shard_cpus(broker)) == 5
    assert all(cpus == {CPUS[-1]} for _, cpus in threads_of(broker))


@pytest.mark.parametrize("allowed, expected", [(1, 1), (2, 2), (3, 2)])
def test_there_is_a_pinned_shard_for_each_cpu_less_one_above_two(launch, allowed, expected):
    if len(CPUS) < allowed:
        pytest.skip(f"needs {allowed} CPUs")
    cpu_set = CPUS[-allowed:]
    broker = launch(AUTOMATIC, wrapper=["taskset", "-c", ",".join(map(str, cpu_set))])
    pinned = shard_cpus(broker)
    assert [len(cpus) for cpus in pinned] == [1] * expected
    assert len(set.union(*pinned) & set(cpu_set)) == expected


def test_cpus_says_where_the_shards_run(launch):
    assert shard_cpus(launch(AUTOMATIC, "--cpus", CPUS[-1])) == [{CPUS[-1]}]


def test_an_mqtt_port_in_use_gives_one_line(broker, tmp_path):
    line = error_of(*serve_command(broker.backend, tmp_path / "second", listen=broker.address,
                                   shards=1))
    assert broker.address in line and "in use" in line
    assert_delivers(broker)


def test_an_admin_port_in_use_gives_one_line(any_broker, tmp_path):
    line = error_of(*serve_command(AUTOMATIC, tmp_path / "second", admin=any_broker.admin))
    assert any_broker.admin in line and "in use" in line and "--admin" in line


def test_a_data_folder_that_another_broker_holds_gives_one_line(any_broker):
    line = error_of(*serve_command(AUTOMATIC, any_broker.data_dir))
    assert str(any_broker.data_dir) in line and "another broker" in line


def test_a_data_folder_that_is_a_file_gives_one_line(tmp_path):
    (tmp_path / "file").touch()
    line = error_of(*serve_command(AUTOMATIC, tmp_path / "file"))
    assert str(tmp_path / "file") in line and "Not a directory" in line


@pytest.mark.parametrize("flag, value, named", [
    ("--lisen", "127.0.0.1:0", "--lisen"),
    ("--listen", "1883", "HOST:PORT"),
    ("--listen", "127.0.0.1:99999", "65535"),
    ("--shards", "0", "--shards"),
    ("--shards", "two", "--shards"),
    ("--cpus", "1-", "--cpus"),
    ("--cpus", str(CPUS[-1] + 1), "may use only"),
    ("--wildcards", "clever", "mqtt|smart"),
    ("--overflow", "explode", "drop_newest"),
    ("--max-memory", "12", "1MiB"),
    ("--max-queue-size", "lots", "16MiB"),
    ("--hold-timeout", "5", "10s"),
])
def test_a_bad_flag_gives_one_line_that_names_the_cause(tmp_path, flag, value, named):
    assert named in error_of(*serve_command(AUTOMATIC, tmp_path, flag, value))
