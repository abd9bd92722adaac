"""The users of `fleet` and `storm`: each device may publish under its own name alone. Every broker
gets the same hashes, in Mosquitto's format."""

import base64
import functools
import hashlib
import json
from pathlib import Path

PASSWORD = "bench"
DEVICES = 10_000
SUBSCRIBER = "benchsub0"
# What mosquitto_passwd uses.
ITERATIONS = 101


@functools.cache
def hashes() -> dict[str, str]:
    """The generator numbers its devices from a power of ten, which --scale changes."""
    def hash_of(user: str) -> str:
        salt = hashlib.sha256(user.encode()).digest()[:12]
        digest = hashlib.pbkdf2_hmac("sha512", PASSWORD.encode(), salt, ITERATIONS)
        return f"$7${ITERATIONS}$" + b"$".join(map(base64.b64encode, (salt, digest))).decode()

    users = [SUBSCRIBER, *(f"dev{number}" for number in range(1000, 2 * DEVICES))]
    return {user: hash_of(user) for user in users}


def write_fleet_rules(folder: Path) -> str:
    profiles = {"device": {"publish": {"allow": ["fleet/+/${username}/#"]}},
                "reader": {"subscribe": {"allow": ["fleet/#", "$sub/bench/#"]}}}
    users = {user: {"password_hash": hashed,
                    "profile": "reader" if user == SUBSCRIBER else "device"}
             for user, hashed in hashes().items()}
    path = folder / "rules.json"
    path.write_text(json.dumps({"profiles": profiles, "users": users}))
    return str(path)


def write_mosquitto_files(folder: Path) -> tuple[Path, Path]:
    """The passwords and the ACL."""
    passwords, acl = folder / "passwords", folder / "acl"
    passwords.write_text("".join(f"{user}:{hashed}\n" for user, hashed in hashes().items()))
    acl.write_text(f"pattern write fleet/+/%u/#\nuser {SUBSCRIBER}\ntopic read fleet/#\n")
    return passwords, acl
