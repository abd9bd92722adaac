"""A node refuses what a later version has stored, and says so."""
import base64
import ctypes
import struct

from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import run

PREAMBLE_BYTES = 40
FRAME_HEADER = struct.Struct("<QHHIIIQq")
NOTE = 17


def refusal_of(cluster, name):
    result = run(*serve_command(AUTOMATIC, cluster.folder / name, *cluster.flags(name)))
    assert result.returncode > 0, result
    return result.stderr.splitlines()[-1]


def xxh3(data, seed):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    function.restype = ctypes.c_uint64
    return function(data, len(data), seed)


def append_note(segment, key, text):
    """In a sound frame of its own, as docs/storage-format.md has it."""
    stored = segment.read_bytes()
    end = PREAMBLE_BYTES
    while end < len(stored):
        _, mark, _, size, count, epoch, offset, time = FRAME_HEADER.unpack_from(stored, end)
        end += FRAME_HEADER.size + size
    body = struct.pack("<BIQ", NOTE, 8 + len(text), key) + text
    rest = FRAME_HEADER.pack(0, mark, 0, len(body), 1, epoch, offset + count, time)[8:] + body
    position = int(segment.stem.rpartition("-")[2]) + end
    segment.write_bytes(stored + struct.pack("<Q", xxh3(rest, position)) + rest)


def test_newer_keys_in_etcd_are_refused_before_any_is_read(cluster):
    for key, value in ("cluster", '{"version": 3}'), ("state/node/1", "of another form"):
        cluster.etcd.call("kv/put", key=base64.b64encode((cluster.prefix + key).encode()).decode(),
                          value=base64.b64encode(value.encode()).decode())
    assert "etcd's cluster.version: a newer switchyard" in refusal_of(cluster, "a")


def test_a_newer_identity_is_refused_by_name(cluster):
    identity = cluster.folder / "a" / "node.json"
    identity.parent.mkdir()
    identity.write_text('{"version": 2}')
    assert f"{identity}: version: a newer switchyard" in refusal_of(cluster, "a")


def test_a_newer_lineage_is_refused_and_not_replaced(cluster):
    a, = cluster.start("a", shards=1)
    assert a.raw().publish("so that there is a state log", b"x", retain=True) == 0
    cluster.stop("a")
    append_note(max(a.data_dir.glob("log/state-*")), 1 << 32 | 1, b"\x02 and then anything")
    for _ in range(2):
        assert "lineage has version 2" in refusal_of(cluster, "a")
