"""switchyard import mosquitto, beside a real Mosquitto with the same files."""

import contextlib
import json
import random
import shutil
import socket
import stat
import tomllib

import pytest

from harness import wire
from harness.backends import AUTOMATIC
from harness.programs import SWITCHYARD, Background, error_of, output_of
from harness.raw_client import RawClient

MOSQUITTO = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
USERS = ["a", "b", "c d", "*", ">", "b#", "a+", "a/b", "$a", "é"]
CLIENT_IDS = ["a", "b", "*", "a#", "+"]
LEVELS = ["a", "b", "*", ">", "c d", "!a", "a\\", "$a", "${username}", "$client-id", "é", "",
          " a", "a ", "a\u00a0"]
EVERYTHING = ["#", "$a/#", "$client-id/#", "${username}/#", "$end"]
REFUSED = (wire.NOT_AUTHORIZED, 0x86)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def write_passwords(path, users):
    path.touch()
    for number, user in enumerate(users):
        kind = ["sha512", "sha512-pbkdf2"][number % 2]
        output_of("mosquitto_passwd", "-H", kind, "-b", path, user, f"{user}'s")


def import_files(folder, *settings, acl=None):
    """Writes a mosquitto.conf beside the password file, imports it, and gives what was printed."""
    lines = [*settings, f"password_file {folder}/passwords"]
    if acl is not None:
        (folder / "acl").write_bytes(acl.encode())
        lines.append(f"acl_file {folder}/acl")
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    return output_of(*import_command(folder)).decode()


def import_command(folder):
    return [SWITCHYARD, "import", "mosquitto", folder / "mosquitto.conf",
            "--output", folder / "new"]


def serve_imported(launch, folder):
    return launch(AUTOMATIC, config=folder / "new" / "switchyard.toml", shards=2)


def random_acl(chance):
    def lines(word, more_levels, most):
        for _ in range(chance.randint(0, most)):
            levels = [chance.choice(chance.choice([LEVELS, ["a", "+", *more_levels]]))
                      for _ in range(chance.randint(0, 2))]
            topic = "/".join([*levels, chance.choice(["#", "#", "a", "+", *more_levels[:2]])])
            access = chance.choice(["read", "write", "readwrite", "readwrite", "deny"])
            yield f"{word} {access} {topic}"

    text = ["topic read $end", "user root", *(f"topic {each}" for each in EVERYTHING)]
    for user in USERS:
        text += [f"user {user}", "topic read $end", *lines("topic", [], 3)]
    return "\n".join([*lines("topic", [], 3), *text, *lines("pattern", ["%u", "%c", "a%u"], 12)])


def decisions(port, topics):
    """For each user and client id: whether it connects, and what it may publish and receive."""
    def connect(clients, client_id, user, password):
        client = clients.enter_context(contextlib.closing(RawClient("127.0.0.1", port)))
        reason = client.connect(client_id, username=user, password=password)
        assert reason in (0, *REFUSED)
        return client if reason == 0 else None

    table = {}
    with contextlib.ExitStack() as clients:
        root = connect(clients, "root", "root", "root's")
        for user, password in [("a", "wrong"), ("nobody", "nobody's"), ("a", None)]:
            table[user, password] = connect(clients, "x", user, password) is not None
        for user in [None, *USERS]:
            for client_id in CLIENT_IDS:
                client = connect(clients, client_id, user, user and f"{user}'s")
                client.send(*(wire.publish(topic, qos=1) for topic in topics))
                writes = {topic for topic in topics if client.puback() not in REFUSED}
                for topic_filter in EVERYTHING:
                    client.send(wire.subscribe(topic_filter))
                    client.expect(wire.SUBACK)
                root.send(*(wire.publish(topic) for topic in [*topics, "$end"]))
                table[user, client_id] = writes, set(iter(lambda: client.message().topic, "$end"))
                client.close()
    return table


@pytest.mark.parametrize("seed", range(4))
def test_mosquitto_and_the_imported_broker_decide_alike(launch, tmp_path, seed):
    chance = random.Random(seed)
    port = free_port()
    write_passwords(tmp_path / "passwords", ["root", *USERS])
    import_files(tmp_path, "user root", f"listener {port} 127.0.0.1", "allow_anonymous true",
                 "set_tcp_nodelay true", acl=random_acl(chance))
    topics = sorted({"/".join(chance.choices(chance.choice([LEVELS, ["a", "b", "aa", "*"]]),
                                             k=chance.randint(1, 3))) or "a" for _ in range(150)})

    with contextlib.closing(Background(MOSQUITTO, "-c", tmp_path / "mosquitto.conf")) as mosquitto:
        mosquitto.errors.wait_for("running")
        theirs = decisions(port, topics)
    ours = decisions(serve_imported(launch, tmp_path).port, topics)
    assert ours == theirs
    sizes = {len(each) for row in theirs.values() if row for each in row}
    assert len(sizes) > 5, "the table tells too little apart"


def test_the_settings_are_carried_over_and_the_rest_is_listed(tmp_path):
    write_passwords(tmp_path / "passwords", ["a"])
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d" / "b.conf").write_text("max_keepalive 60\nconnection a\npassword x7")
    (tmp_path / "conf.d" / "A.conf").write_text("listener 9001 ::1\nprotocol websockets\n")
    (tmp_path / "conf.d" / "c.txt").write_text("not read\n")
    printed = import_files(tmp_path, "max_packet_size 4096", "max_keepalive 90", "listener 1884",
                           "persistence false", "include_dir conf.d", "listener 1885",
                           "mount_point a/", acl="user ghost\ntopic a")
    for place, named in [("mosquitto.conf:4", "persistence"), ("b.conf:2", "connection"),
                         ("mosquitto.conf:7", "mount_point"), ("acl:2", "ghost")]:
        assert f'{place}: "{named}"' in printed
    assert "x7" not in printed
    settings = tmp_path / "new" / "switchyard.toml"
    assert tomllib.loads(settings.read_text()) == {
        "version": 1, "initial_rules": "rules.json",
        "limits": {"max_packet_size": 4096, "max_keep_alive": "60s"},
        "listener": [{"listen": "0.0.0.0:1884", "protocol": "mqtt", "allow_anonymous": False},
                     {"listen": "[::1]:9001", "protocol": "websocket", "allow_anonymous": False}]}
    output_of(SWITCHYARD, "check", settings)
    assert stat.S_IMODE((tmp_path / "new" / "rules.json").stat().st_mode) == 0o600
    assert "exists" in error_of(*import_command(tmp_path))


def test_a_comment_may_follow_a_value(tmp_path):
    write_passwords(tmp_path / "passwords", [])
    import_files(tmp_path, "listener 1884 # plain", "protocol websockets\t#web",
                 "allow_anonymous true # for now", "max_inflight_messages 20 # few")
    written = tomllib.loads((tmp_path / "new" / "switchyard.toml").read_text())
    assert written["limits"] == {"max_inflight": 20}
    assert written["listener"] == [
        {"listen": "0.0.0.0:1884", "protocol": "websocket", "allow_anonymous": True}]


def test_any_path_is_written_as_valid_toml(tmp_path):
    path = f'{tmp_path}/é"\\\x01\x7f{"a" * 200}'
    write_passwords(tmp_path / "passwords", [])
    import_files(tmp_path, "listener 8883", f"certfile {path}", f"keyfile {path}")
    written = tomllib.loads((tmp_path / "new" / "switchyard.toml").read_text())
    assert written["listener"][0]["tls"] == {"certificate": path, "key": path}


@pytest.mark.parametrize("spoil", [
    lambda text: "\ufeff" + text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\n\n \n"),
    lambda text: text.replace("\n", " \t\n"),
    lambda text: text.rstrip("\n"),
], ids=["bom", "crlf", "blank-lines", "trailing-spaces", "no-final-newline"])
def test_untidy_files_read_like_clean_ones(tmp_path, spoil):
    def written():
        files = {path.name: path.read_text() for path in (tmp_path / "new").iterdir()}
        shutil.rmtree(tmp_path / "new")
        return files

    write_passwords(tmp_path / "passwords", ["a", "c d"])
    import_files(tmp_path, "listener 1884", acl="user c d\ntopic read a b\npattern %u/#\n")
    clean = written()
    for name in ("mosquitto.conf", "passwords", "acl"):
        (tmp_path / name).write_bytes(spoil((tmp_path / name).read_text()).encode())
    output_of(*import_command(tmp_path))
    assert written() == clean


@pytest.mark.parametrize("settings", [["listener 1883 127.0.0.1"], []], ids=["listener", "none"])
def test_an_empty_password_file_admits_nobody(launch, tmp_path, settings):
    write_passwords(tmp_path / "passwords", [])
    import_files(tmp_path, *settings)
    written = tmp_path / "new" / "switchyard.toml"
    written.write_text(written.read_text().replace(":1883", ":0"))
    broker = serve_imported(launch, tmp_path)
    assert broker.socket().connect("x") in REFUSED
    assert broker.socket().connect("x", username="a", password="b") in REFUSED


@pytest.mark.parametrize("name, text, named", [
    ("passwords", b"\na:hunter2\n", "passwords:2: this password is not hashed"),
    ("passwords", b"user a\n", "passwords:1: expected USER:HASH"),
    ("passwords", b"a:$7$101$bad\n", "passwords:1: "),
    ("acl", b"# note\na:$6$salt$hash\n", "acl:2: expected user, topic or pattern"),
    ("acl", b"topic reed a\n", 'acl:1: expected read, write, readwrite or deny, and found "reed"'),
    ("acl", b"topic read\ta\n", "acl:1: Mosquitto takes a tab here for part of the topic"),
    ("acl", b"topic a/#/b\n", "acl:1: '#' must be"),
    ("acl", b"topic caf\xe9\n", "acl:1: this line is not UTF-8"),
    ("acl", b"topic a\0b\n", "acl:1: this line is not UTF-8"),
    ("acl", "topic a\n".encode("utf-16"), "acl:1: the file is UTF-16"),
    ("mosquitto.conf", b"listener many\n", "mosquitto.conf:1: expected a port"),
    ("mosquitto.conf", b"listener 1\nbind_interface eth0\n", 'conf:2: "bind_interface" has no'),
    ("mosquitto.conf", b"[[listener]]\n", "mosquitto.conf:1: expected a setting"),
    ("mosquitto.conf", b"acl_file nowhere\n", "mosquitto.conf:1: cannot read"),
])
def test_a_wrong_file_is_named_with_its_line(tmp_path, name, text, named):
    (tmp_path / "mosquitto.conf").write_text("password_file passwords\nacl_file acl\n")
    for each in ("passwords", "acl"):
        (tmp_path / each).touch()
    (tmp_path / name).write_bytes(text)
    line = error_of(*import_command(tmp_path))
    assert named in line and "hunter2" not in line
    assert not (tmp_path / "new").exists()


def test_the_log_says_when_the_imported_rules_are_not_read(launch, tmp_path):
    write_passwords(tmp_path / "passwords", ["a"])
    import_files(tmp_path)
    flags = "--initial-rules", tmp_path / "new" / "rules.json"
    first = launch(AUTOMATIC, *flags)
    first.stop()
    assert first.log.containing("is not read") == []
    launch(AUTOMATIC, *flags, data_dir=first.data_dir).log.wait_for("rules.json is not read")


def imported(folder, text, acl="topic #\n"):
    """What was printed, the settings and the rules, for a mosquitto.conf with these lines."""
    write_passwords(folder / "passwords", ["a"])
    (folder / "acl").write_text(acl)
    (folder / "mosquitto.conf").write_text(text.replace("; ", "\n") + "\n")
    printed = output_of(*import_command(folder)).decode()
    return (printed, tomllib.loads((folder / "new" / "switchyard.toml").read_text()),
            json.loads((folder / "new" / "rules.json").read_text()))


TLS = "certfile c; keyfile k; cafile a"
CLOSES_ITS_LISTENER = [
    "bind_interface eth0", "mount_point a/", "psk_hint h", "accept_protocol_versions 4, 5",
    "max_qos 1", "maximum_qos 0", "use_username_as_clientid true", "enable_proxy_protocol 2",
    "proxy_protocol_v2_require_tls true", "websockets_origin https://example.org",
    "protocol http_api", "require_certificate true", "keyfile k", f"{TLS}; tls_keyform engine",
    f"{TLS}; tls_engine e",
    f"{TLS}; use_identity_as_username true", "certfile c; keyfile k; require_certificate true",
    f"{TLS}; require_certificate true; use_subject_as_username true",
    "plugin_load p /lib/auth.so; plugin_use p", "plugin /lib/auth.so"]


def test_a_listener_whose_restriction_has_no_equal_is_left_out(tmp_path):
    closed = "".join(f"; listener {2000 + index}; {lines}"
                     for index, lines in enumerate(CLOSES_ITS_LISTENER))
    printed, settings, rules = imported(
        tmp_path, "per_listener_settings true; listener 1884; accept_protocol_versions 5,3, 4; "
        "max_qos 2; use_username_as_clientid false; retain_available true; "
        f"password_file passwords; acl_file acl{closed}; listener 1885; allow_anonymous false")
    assert [each["listen"] for each in settings["listener"]] == ["0.0.0.0:1884"]
    causes = printed.split("are left out, since")[1]
    assert causes.count("mosquitto.conf:") == len(CLOSES_ITS_LISTENER) + 1
    assert "would admit the users of another listener" in causes
    assert rules["profiles"]["anonymous"]["publish"] == {"allow": ["#"]}


@pytest.mark.parametrize("lines", [
    "global_plugin /lib/mosquitto_dynamic_security.so; plugin_opt_config_file d.json",
    "acl_file acl; plugin /lib/auth.so", "auth_plugin /lib/auth.so", "clientid_prefixes secure-",
    "allow_zero_length_clientid false", "retain_available false", "message_size_limit 10",
    "acl_fil acl", "port 1885; max_qos 1"])
def test_a_restriction_of_the_whole_broker_that_has_no_equal_admits_nobody(launch, tmp_path, lines):
    printed, _, rules = imported(
        tmp_path,
        f"allow_anonymous true; password_file passwords; listener 1884 127.0.0.1; {lines}")
    assert "mosquitto.conf:" in printed.split("No client is admitted")[1]
    assert "#" not in json.dumps(rules["profiles"])
    written = tmp_path / "new" / "switchyard.toml"
    written.write_text(written.read_text().replace(":1884", ":0"))
    broker = serve_imported(launch, tmp_path)
    assert broker.socket().connect("x") in REFUSED
    assert broker.socket().connect("x", username="a", password="a's") == wire.NOT_AUTHORIZED


def test_a_listeners_restrictions_are_carried_over(tmp_path):
    _, settings, _ = imported(
        tmp_path, "allow_anonymous true; listener 1; bind_interface lo; "
        "listener 2 10.0.0.1; bind_interface lo; listener_allow_anonymous false; "
        "listener 3; socket_domain ipv6; listener 4; bind_interface lo; socket_domain ipv6; "
        f"listener 5 localhost; socket_domain ipv6; listener 6; {TLS}; ciphers AES256-SHA; "
        "ciphers_tls1.3 TLS_AES_256_GCM_SHA384")
    assert [(each["listen"], each["allow_anonymous"]) for each in settings["listener"]] == [
        ("127.0.0.1:1", True), ("127.0.0.1:2", False), ("[::]:3", True), ("[::1]:4", True),
        ("0.0.0.0:6", True)]
    tls = settings["listener"][-1]["tls"]
    assert (tls["ciphers"], tls["ciphers_tls13"]) == ("AES256-SHA", "TLS_AES_256_GCM_SHA384")


def test_the_least_of_several_limits_is_carried_over(tmp_path):
    _, settings, rules = imported(
        tmp_path, "max_packet_size 9000; message_size_limit 5000; global_max_clients 70; "
        "global_max_connections 60; memory_limit 100000000; persistent_client_expiration 2w; "
        "sys_interval 0; listener 1; max_connections 20; listener 2; max_connections 50")
    assert settings["limits"] == {
        "max_packet_size": 5000, "max_sessions": 70, "max_connections": 20,
        "max_memory": 100_000_000, "max_session_expiry": "1209600s"}
    assert rules["profiles"]["default"]["subscribe"] == {"allow": ["#"]}
    output_of(SWITCHYARD, "check", tmp_path / "new" / "switchyard.toml")


def test_an_included_file_does_not_take_the_settings_of_the_main_files_listener(tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d" / "a.conf").write_text("listener 2\n")
    (tmp_path / "conf.d" / "b.conf").write_text("protocol websockets\n")
    printed, settings, _ = imported(tmp_path, "listener 1; include_dir conf.d; bind_interface lo")
    assert [(each["listen"], each["protocol"]) for each in settings["listener"]] == [
        ("127.0.0.1:1", "mqtt"), ("0.0.0.0:2", "mqtt")]
    assert "b.conf:1: a setting before the first listener" in printed


def test_the_plugins_of_2_1_for_passwords_and_acls_are_read_by_its_rules(tmp_path):
    _, _, rules = imported(
        tmp_path, "plugin_load p /lib/mosquitto_password_file.so; plugin_opt_password_file "
        "passwords; global_plugin /lib/mosquitto_acl_file.so; plugin_opt_acl_file acl; "
        "plugin /lib/mosquitto_persist_sqlite.so; sys_interval 0; listener 1; plugin_use p",
        acl="pattern write a%u/%u\nuser a\ntopic $SYS/mesh\n")
    profile = rules["profiles"][rules["users"]["a"]["profile"]]
    assert profile["publish"] == {
        "otherwise": {"allow": ["a%u/${username}"], "unless_client_id_has": "+#"}}
    assert profile["subscribe"] == {"allow": ["$SYS/mesh"], "deny": ["$SYS/#"]}


def test_spaces_are_trimmed_from_the_ends_of_a_line_and_escaped_elsewhere(tmp_path):
    _, _, rules = imported(tmp_path, "acl_file acl",
                           acl="topic deny  a/# \t\f\ntopic deny a / b c/d\u00a0\n")
    assert rules["profiles"]["anonymous"]["publish"] == {"deny": ["a/#", "a\\ /\\ b c/d\\\u00a0"]}
