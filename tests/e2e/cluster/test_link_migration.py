"""A released links.db moves into the links' log by itself, whole and once."""

import contextlib
import shutil
import sqlite3

import pytest

from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.links import Site, numbered, pairs, released_sites, rest_of
from harness.programs import SWITCHYARD, output_of, run
from harness.waiting import wait_until

STRANDED = [("t", (b"s%d" % number).ljust(30_000)) for number in range(100)]


def copy_links_db(source, data):
    for path in source.glob("links.db*"):
        shutil.copy(path, data)


def wait_until_imported(data):
    wait_until(lambda: list(data.glob("links.db*")), [].__eq__, "links.db to go")


def test_spools_seen_ids_and_retained_versions_are_all_taken_and_only_once(launch, tmp_path):
    near_data, far_data, _ = released_sites(tmp_path, 2)
    shutil.copytree(near_data, tmp_path / "before")
    near, far = (Site(launch, data_dir=each) for each in (near_data, far_data))
    for each in near_data, far_data:
        wait_until_imported(each)
    # As if it had crashed before it could remove the file.
    near.broker.kill()
    copy_links_db(tmp_path / "before", near_data)
    near = Site(launch, data_dir=near_data)
    wait_until_imported(near_data)
    near.wait_for("far", spooled=100, wanted=1)

    near.link("far", far.url)
    reader = far.broker.paho("reader", persistent=True)
    assert rest_of(reader, near.broker.paho(), "t") == numbered("t", 100)
    far.wait_for("far@", duplicates=10)
    far.wait_for_retained({})
    assert near.retained() == {}


def test_each_node_of_a_cluster_hands_in_its_own(cluster, launch, tmp_path):
    near_data, far_data, stranded = released_sites(tmp_path, 2)
    shutil.copytree(near_data, cluster.folder / "a")
    a, = cluster.start("a")
    cluster.start("bc")
    wait_until_imported(a.data_dir)
    other = cluster[next(each["name"] for each in a.api.items("nodes")
                         if not each["runs_links"] and each["name"] != "a")]
    # The second time is as if it had crashed before it could remove the file.
    for _ in range(2):
        cluster.stop(other.name)
        copy_links_db(stranded, other.data_dir)
        cluster.start(other.name)
        wait_until_imported(other.data_dir)
        wait_until(lambda: a.api.get("links/far")["status"]["spooled"], (200).__eq__, "both spools")

    far = Site(launch, data_dir=far_data)
    link = a.api.get("links/far")
    a.api.put("links/far", {"url": far.url, "export": link["export"], "import": link["import"]})
    reader = far.broker.paho("reader", persistent=True)
    assert pairs(reader.messages(200)) == numbered("t", 100) + STRANDED
    assert rest_of(reader, a.paho(), "t") == []


@pytest.mark.parametrize("damage", ["a message", "a page", "the head"])
def test_what_is_intact_of_a_damaged_file_is_taken_and_the_file_is_kept(launch, tmp_path, damage):
    data, _, stranded = released_sites(tmp_path, 2)
    with contextlib.closing(sqlite3.connect(stranded / "links.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    content = bytearray((stranded / "links.db").read_bytes())
    at = content.index(b"s7  ")
    content[{"a message": at, "a page": at - at % 4096, "the head": 0}[damage]] ^= 0x55
    (data / "links.db").write_bytes(content)

    result = run(SWITCHYARD, "storage", "verify", "--data-dir", data)
    assert result.returncode == 3 and f"damage: {data / 'links.db'}" in result.stdout.decode()
    near, far = Site(launch, data_dir=data), Site(launch)
    near.broker.log.wait_for("links.db is damaged")
    assert [path.read_bytes() for path in data.glob("links.db*")] == [content]
    reader = far.broker.paho().subscribe("t", 2)
    near.link("far", far.url)
    received = rest_of(reader, near.broker.paho(), "t")
    lost = [number for number, message in enumerate(STRANDED) if message not in received]
    assert received == [message for message in STRANDED if message in received]
    assert lost == {"a message": [7], "a page": [6, 7], "the head": list(range(100))}[damage]
    near.broker.close_clients()
    near.broker.stop()
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", data)


def test_a_backup_has_a_file_that_is_yet_to_be_taken(launch, tmp_path):
    data, _, stranded = released_sites(tmp_path, 2)
    copy_links_db(stranded, data)
    output_of(SWITCHYARD, "backup", tmp_path / "copy", "--data-dir", data)
    output_of(SWITCHYARD, "restore", tmp_path / "copy", "--data-dir", tmp_path / "restored")
    Site(launch, data_dir=tmp_path / "restored").wait_for(
        "far", spooled=100, spooled_bytes=100 * 30_035)


def test_a_file_of_a_newer_format_stops_the_start(tmp_path):
    data = released_sites(tmp_path, 2)[0]
    with contextlib.closing(sqlite3.connect(data / "links.db")) as database:
        database.execute("PRAGMA user_version = 3")
    result = run(*serve_command(AUTOMATIC, data))
    assert result.returncode == 1 and "links.db has format 3" in result.stderr
