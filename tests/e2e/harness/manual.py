"""Runs the `console` blocks of a page of the manual, which must print what they show."""

import re
import shlex

from harness.admin import cli
from harness.programs import ROOT, SWITCHYARD, run


def _split_command(example):
    """The command may go on over several lines, inside quotes."""
    lines = example.splitlines(keepends=True)
    count = 1
    while "".join(lines[:count]).count("'") % 2 and count < len(lines):
        count += 1
    return shlex.split("".join(lines[:count])), "".join(lines[count:])


def examples_of(page):
    """The words of each command, its input from `echo`, and the lines below it."""
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert blocks and all(kind == "console" and text.startswith("$ ") for kind, text in blocks)
    for _, block in blocks:
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            words, shown = _split_command(example)
            if words[0] == "echo" and words[2] == "|":
                yield words[3:], words[1].encode(), shown
            else:
                yield words, b"", shown


def follow(page, broker=None):
    """Without a broker, the commands run as they are written."""
    for (program, *words), stdin, shown in examples_of(page):
        assert program == "build/switchyard"
        if broker is None:
            command = [SWITCHYARD, *words]
        elif words[0] in ("pub", "sub"):
            command = broker.switchyard(words[0]) + words[1:]
        else:
            command = cli(broker, *words)
        result = run(*command, stdin=stdin)
        must_fail = shown.startswith("switchyard: ") or re.search(r"^  (error|warning) ", shown,
                                                                  re.MULTILINE)
        assert (result.returncode != 0) == bool(must_fail), result
        if shown:
            assert result.stdout.decode() + result.stderr == shown, words
