"""Child processes: the binary under test, and Mosquitto's clients."""

import os
import re
import subprocess
from pathlib import Path

from harness.waiting import DEADLINE_SECONDS, Lines

ROOT = Path(__file__).resolve().parents[3]
SWITCHYARD = os.path.abspath(os.environ.get("SWITCHYARD", ROOT / "build" / "switchyard"))
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


def assert_no_sanitizer_report(text):
    assert not SANITIZER_REPORT.search(text), text


def run(*command, stdin=b""):
    """Runs a program to its end. Its output stays bytes, and its errors become text."""
    result = subprocess.run([str(word) for word in command], input=stdin, capture_output=True,
                            timeout=DEADLINE_SECONDS)
    result.stderr = result.stderr.decode(errors="replace")
    assert_no_sanitizer_report(result.stderr)
    return result


def output_of(*command, stdin=b""):
    result = run(*command, stdin=stdin)
    assert result.returncode == 0, result.stderr
    return result.stdout


def error_of(*command, stdin=b""):
    """The one line of a program that must fail, by an exit code and not by a signal."""
    result = run(*command, stdin=stdin)
    assert result.returncode > 0, result
    assert result.stdout == b""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr.strip()


class Background:
    """A program that runs beside the test."""

    def __init__(self, *command):
        self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.output = Lines(self.process.stdout)
        self.errors = Lines(self.process.stderr)

    def exit_code(self):
        try:
            return self.process.wait(DEADLINE_SECONDS)
        finally:
            self.close()

    def close(self):
        self.process.kill()
        self.process.wait()
        assert_no_sanitizer_report("\n".join(self.errors.all()))
