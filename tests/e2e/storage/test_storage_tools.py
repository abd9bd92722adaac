"""Damage to a real data folder, and switchyard storage verify, repair, backup and restore."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.broker import Broker, serve_command
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.streams import Stream
from harness.waiting import wait_until

DAMAGED = 3
MESSAGES = 40
BROWSE = "streams/plant/flow/messages"
WORK = "streams/plant/flow/subscriptions/work"


def payload_of(number):
    return f"<{number}>".ljust(4000, ".")


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """A stream whose messages each have a frame, and a subscription that has had none of them."""
    folder = tmp_path_factory.mktemp("pristine") / "data"
    with closing(Broker(AUTOMATIC, folder, shards=2)) as broker:
        broker.wait_until_ready()
        Stream(broker).subscription()
        client = broker.raw()
        for number in range(MESSAGES):
            assert client.publish("plant/flow", payload_of(number).encode()) == 0
        assert client.publish("kept", b"a retained value", retain=True) == 0
    return folder


@pytest.fixture
def data(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "data")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def file_holding(data, kind, text):
    path, = [path for path in data.glob(f"log/{kind}-*.log") if text in path.read_bytes()]
    return path


def flip_bit(path, text):
    content = bytearray(path.read_bytes())
    content[at := content.index(text)] ^= 1
    path.write_bytes(content)
    return at


def tool(verb, data, exit_code=0):
    result = run(SWITCHYARD, "storage", verb, "--data-dir", data, "--json")
    assert result.returncode == exit_code, result
    return json.loads(result.stdout)


def refusal_to_serve(data):
    return error_of(*serve_command(AUTOMATIC, data, shards=1))


def stored_offsets(admin):
    messages = admin.items(BROWSE)
    assert all(message["payload"] == payload_of(message["offset"]) for message in messages)
    return [message["offset"] for message in messages]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_sound_folder_is_left_as_it_is(launch, data, is_killed):
    if is_killed:
        broker = launch(AUTOMATIC, data_dir=data, shards=1)
        Admin(broker).put("profiles/new", {})
        for verb in "verify", "repair":
            assert "holds it" in error_of(SWITCHYARD, "storage", verb, "--data-dir", data)
        broker.kill()
    before = snapshot(data)
    for verb in "verify", "repair":
        report = tool(verb, data)
        assert report["sound"] and report["frames"] > MESSAGES and not report["saved"]
    assert snapshot(data) == before


def test_a_flipped_bit_in_a_stream_is_never_delivered_and_costs_one_frame(launch, data):
    path = file_holding(data, "stream", b"<7>")
    at = flip_bit(path, b"<7>")
    before = snapshot(data)
    finding, = tool("verify", data, DAMAGED)["findings"]
    assert snapshot(data) == before
    assert (finding["kind"], finding["file"]) == ("damage", str(path))
    assert 0 < at - finding["offset"] < 100
    assert (finding["lost"]["first_offset"], finding["lost"]["count"]) == (7, 1)

    broker = launch(AUTOMATIC, data_dir=data, shards=1)
    place = f"{path} is damaged at offset {finding['offset']}"
    assert place in Admin(broker).get(f"{BROWSE}?offset=7", expect=503)["detail"]
    broker.log.wait_for(place)
    broker.stop()

    text = output_of(SWITCHYARD, "storage", "repair", "--data-dir", data).decode()
    assert "lost: 1 message at offset 7 in partition 0 of plant/flow" in text
    saved, = data.glob("log/*.damaged")
    assert str(saved) in text and b"=7>" in saved.read_bytes()
    assert [each["kind"] for each in tool("verify", data)["findings"]] == ["gap"]

    broker = launch(AUTOMATIC, data_dir=data, shards=2)
    left = [number for number in range(MESSAGES) if number != 7]
    assert stored_offsets(Admin(broker)) == left
    consumer = broker.raw().subscribe("$sub/plant/flow/work", 1)
    assert consumer.payloads(len(left)) == [payload_of(number).encode() for number in left]


def test_a_cut_file_stops_the_start_until_it_is_repaired(launch, data):
    broker = launch(AUTOMATIC, data_dir=data, shards=2)
    Admin(broker).post(f"{WORK}/seek", {"offsets": {"0": 33}})
    pulled = Admin(broker).post(f"{WORK}/pull", {"max": 1, "wait": "20s"})["items"]
    assert pulled[0]["offset"] == 33  # Its place is now within what will be lost.
    broker.stop()
    path = file_holding(data, "stream", b"<30>")
    content = path.read_bytes()
    path.write_bytes(content[:content.index(b"<30>")])
    line = refusal_to_serve(data)
    assert f"{path} is damaged at offset" in line and "storage repair" in line

    finding, = tool("repair", data)["findings"]
    assert (finding["lost"]["first_offset"], finding["lost"]["count"]) == (30, 10)
    broker = launch(AUTOMATIC, data_dir=data, shards=1)
    assert broker.raw().publish("plant/flow", payload_of(MESSAGES).encode()) == 0
    assert stored_offsets(Admin(broker)) == [*range(30), MESSAGES]
    consumer = broker.raw().subscribe("$sub/plant/flow/work", 1)
    assert consumer.message().payload == payload_of(MESSAGES).encode()


def test_a_flipped_bit_in_a_state_log_stops_the_start_until_it_is_repaired(launch, data):
    path = file_holding(data, "state", b"a retained value")
    flip_bit(path, b"a retained value")
    assert f"{path} is damaged at offset" in refusal_to_serve(data)
    assert tool("repair", data)["findings"][0]["lost"]["log"] == "state"
    admin = Admin(launch(AUTOMATIC, data_dir=data, shards=2))
    assert admin.items("retained") == []
    assert len(stored_offsets(admin)) == MESSAGES


def test_a_flipped_bit_in_a_journal_stops_the_start_until_it_is_repaired(launch, data):
    broker = launch(AUTOMATIC, data_dir=data, shards=1)
    segment = file_holding(data, "stream", b"<7>")
    synced = segment.read_bytes()
    with closing(broker.raw()) as client:
        for number in range(MESSAGES, MESSAGES + 3):
            assert client.publish("plant/flow", payload_of(number).encode()) == 0
    broker.kill()
    lost = b"<%d>" % (MESSAGES + 1)
    flip_bit(path := file_holding(data, "journal", lost), lost)
    if lost in segment.read_bytes():  # The broker had time to copy it there.
        segment.write_bytes(synced)
    assert f"{path} is damaged at offset" in refusal_to_serve(data)
    report = tool("repair", data)
    assert report["findings"][0]["file"] == str(path)
    gone = [offset for each in report["findings"] if each["lost"]
            for offset in range(each["lost"]["first_offset"],
                                each["lost"]["first_offset"] + each["lost"]["count"])]
    assert MESSAGES + 1 in gone and min(gone) >= MESSAGES
    assert stored_offsets(Admin(launch(AUTOMATIC, data_dir=data, shards=2))) == [
        number for number in range(MESSAGES + 3) if number not in gone]


def test_the_segments_outlive_the_loss_of_every_journal(launch, data):
    for path in data.glob("log/journal-*"):
        path.unlink()
    assert "a journal is missing" in refusal_to_serve(data)
    assert tool("repair", data)["repaired"] > 0
    admin = Admin(launch(AUTOMATIC, data_dir=data, shards=2))
    assert len(admin.items("retained")) == 1
    assert len(stored_offsets(admin)) == MESSAGES


def test_a_newer_format_is_refused_by_name_and_never_touched(data, tmp_path):
    flip_bit(file_holding(data, "stream", b"<7>"), b"<7>")
    path = file_holding(data, "state", b"a retained value")
    path.write_bytes(b"SWYDLOG\n" + (4).to_bytes(4, "little") + b"and then anything at all" * 9)
    before = snapshot(data / "log")
    for line in (refusal_to_serve(data),
                 *(error_of(SWITCHYARD, *words, "--data-dir", data) for words in (
                     ["storage", "verify"], ["storage", "repair"], ["backup", tmp_path / "to"]))):
        assert f"{path} has format version 4" in line
    assert snapshot(data / "log") == before


def test_verify_checks_the_database_which_repair_cannot_mend(data):
    path = data / "control.db"
    sound = path.read_bytes()
    path.write_bytes(sound[:4096] + b"\xff" * 64 + sound[4096 + 64:])
    for verb in "verify", "repair":
        assert tool(verb, data, DAMAGED)["findings"][0]["file"] == str(path)
    path.unlink()
    assert "missing" in tool("verify", data, DAMAGED)["findings"][0]["cause"]
    path.write_bytes(sound)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("DELETE FROM entries")
    assert "older than the log" in tool("verify", data, DAMAGED)["findings"][0]["cause"]
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "schema version 99" in error_of(SWITCHYARD, "storage", "verify", "--data-dir", data)


@contextmanager
def publishing(broker, acknowledged):
    """Numbers its messages, and appends the count to `acknowledged` after each burst."""
    client, stopping = broker.raw(), threading.Event()

    def publish():
        while not stopping.is_set():
            numbers = range(acknowledged[-1], acknowledged[-1] + 20)
            client.send(*(wire.publish("plant/flow", b"%0200d" % number, 1, number % 20 + 1)
                          for number in numbers))
            assert [client.puback() for _ in numbers] == [0] * len(numbers)
            acknowledged.append(numbers.stop)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@pytest.mark.parametrize("fsync", ["always", "interval"])
def test_a_backup_under_load_has_all_that_was_acknowledged(launch, tmp_path, fsync):
    broker = launch(AUTOMATIC, "--fsync", fsync, shards=2)
    stream = Stream(broker, partitions=2)
    # So that retention is at work while the files are copied.
    Stream(broker, "plant/brief", topics=["plant/flow"], retention={"max_bytes": 65536})
    token = stream.admin.put("tokens/reader", {"role": "read"})["token"]
    broker.raw("away", persistent=True).subscribe("plant/#", 1).close()
    acknowledged = [0]
    with publishing(broker, acknowledged):
        promised = wait_until(lambda: acknowledged[-1], lambda count: count >= 1000, "a backlog")
        output_of(*cli(broker, "backup", tmp_path / "backup"))
        after = acknowledged[-1]
        wait_until(lambda: acknowledged[-1], lambda count: count > after + 20, "more to be stored")
    assert stream.admin.get("backup")["state"] == "done"
    assert stream.admin.items("audit")[0]["action"] == "backup"

    output_of(SWITCHYARD, "restore", tmp_path / "backup", "--data-dir", tmp_path / "restored")
    restored = launch(AUTOMATIC, data_dir=tmp_path / "restored", shards=3)
    admin = Admin(restored, broker.token())
    numbers = sorted(int(message["payload"]) for partition in (0, 1)
                     for message in admin.items(f"{BROWSE}?partition={partition}", 1000))
    assert numbers[:promised] == list(range(promised))
    assert len(set(numbers)) == len(numbers) < acknowledged[-1]
    Admin(restored, token).get("status")
    away = restored.raw("away", persistent=True)
    for number in range(promised):
        message = away.message()
        assert int(message.payload) == number
        away.send(wire.puback(message.packet_id))


def test_a_stopped_broker_is_backed_up_without_being_changed(launch, data, tmp_path):
    broker = launch(AUTOMATIC, data_dir=data, shards=2)
    assert broker.raw().publish("plant/flow", payload_of(MESSAGES).encode()) == 0
    Admin(broker).put("profiles/new", {})
    broker.kill()
    before = snapshot(data)
    backup, restored = tmp_path / "backup", tmp_path / "restored"
    made = json.loads(output_of(SWITCHYARD, "backup", backup, "--data-dir", data, "--json"))
    assert snapshot(data) == before and made["path"] == str(backup)
    assert tool("verify", backup)["sound"]
    assert "switchyard restore" in refusal_to_serve(backup)
    assert "is not empty" in error_of(SWITCHYARD, "restore", backup, "--data-dir", data)
    assert "is not a backup" in error_of(SWITCHYARD, "restore", data, "--data-dir", restored)

    output_of(SWITCHYARD, "restore", backup, "--data-dir", restored)
    assert all(path.stat().st_mode & 0o077 == 0 for folder in (backup, restored)
               for path in (folder, *folder.rglob("*")))
    admin = Admin(launch(AUTOMATIC, data_dir=restored, shards=1))
    assert stored_offsets(admin) == list(range(MESSAGES + 1))
    admin.get("profiles/new")


def test_an_interrupted_copy_is_never_taken_for_a_whole_one(data, tmp_path):
    dies_midway = ["prlimit", "--fsize=100000", "--core=0", SWITCHYARD]
    part, backup, restored = tmp_path / "part", tmp_path / "backup", tmp_path / "restored"
    assert run(*dies_midway, "backup", part, "--data-dir", data).returncode != 0
    assert "did not finish" in error_of(SWITCHYARD, "restore", part, "--data-dir", restored)
    output_of(SWITCHYARD, "backup", backup, "--data-dir", data)
    assert run(*dies_midway, "restore", backup, "--data-dir", restored).returncode != 0
    for folder in part, restored:
        assert "did not finish" in refusal_to_serve(folder)
        assert "did not finish" in error_of(SWITCHYARD, "storage", "verify", "--data-dir", folder)


def test_damage_is_neither_backed_up_nor_restored(data, tmp_path):
    backup = tmp_path / "backup"
    output_of(SWITCHYARD, "backup", backup, "--data-dir", data)
    for folder in data, backup:
        flip_bit(path := file_holding(folder, "stream", b"<7>"), b"<7>")
    assert path.name in error_of(SWITCHYARD, "backup", tmp_path / "again", "--data-dir", data)
    assert str(path) in error_of(SWITCHYARD, "restore", backup, "--data-dir", tmp_path / "one")

    manifest = backup / "backup.json"
    manifest.write_text(manifest.read_text().replace("admin.token", "../admin.token"))
    line = error_of(SWITCHYARD, "restore", backup, "--data-dir", tmp_path / "two")
    assert "no data folder has such a file" in line


def test_a_backup_of_a_newer_version_is_refused_by_name(data, tmp_path):
    manifest = tmp_path / "backup" / "backup.json"
    output_of(SWITCHYARD, "backup", manifest.parent, "--data-dir", data)
    manifest.write_text('{"version": 3}')
    assert f"{manifest} has version 3" in error_of(
        SWITCHYARD, "restore", manifest.parent, "--data-dir", tmp_path / "restored")
    assert not (tmp_path / "restored").exists()


def test_the_route_refuses_a_folder_that_cannot_take_a_backup(any_broker, data):
    admin = Admin(any_broker)
    for path, cause in (("relative", "absolute"), (data, "is not empty"),
                        (any_broker.data_dir / "inner", "is within"),
                        (data / "admin.token" / "inner", "Not a directory")):
        problem = admin.post("backup", {"path": str(path)}, expect=400)
        assert problem["field"] == "path" and cause in problem["detail"]
    assert admin.get("backup")["state"] == "none"
    assert "is not empty" in error_of(*cli(any_broker, "backup", data))
