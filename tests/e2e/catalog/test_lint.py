"""`switchyard lint` and its route. The unit tests have the cases of each rule."""

import json

import pytest

from harness import manual
from harness.admin import Admin
from harness.programs import SWITCHYARD, run

CLEAN = "logistics/ship/docked/v1/nl"
ONLY_A_HINT = "logistics/ship/dock/v1/nl"
TOPICS = [CLEAN, "prod/logistics/ship/docked/v1", "logistics/ship/docked/v1//7", ONLY_A_HINT]


def lint(*words, stdin=b""):
    """The exit code, and the findings."""
    result = run(SWITCHYARD, "lint", "--json", *words, stdin=stdin)
    return result.returncode, json.loads(result.stdout)["findings"]


def rules(findings):
    return [finding["rule"] for finding in findings]


def test_only_findings_other_than_hints_fail():
    assert lint(CLEAN) == (0, [])
    code, findings = lint(ONLY_A_HINT)
    assert (code, rules(findings)) == (0, ["verb-tense"])
    code, findings = lint(*TOPICS)
    assert (code, rules(findings)) == (1, ["environment-name", "empty-level", "verb-tense"])
    code, findings = lint(*TOPICS, "--disable", "environment-name", "--disable", "empty-level")
    assert (code, rules(findings)) == (0, ["verb-tense"])


def test_an_argument_is_one_topic_whatever_it_looks_like():
    odd = ["[a,b]", "status", "--json"]
    assert list(dict.fromkeys(finding["topic"] for finding in lint("--", *odd)[1])) == odd
    assert b"[TOPIC...]" in run(SWITCHYARD, "lint", "--help").stdout


@pytest.mark.parametrize("text", [
    "\n".join(TOPICS) + "\n",
    "\n".join(TOPICS),
    "\ufeff" + "\n".join(TOPICS),
    "\r\n".join(TOPICS) + "\r\n",
    "\n\n" + "\n \t\n".join(TOPICS) + "\n\n",
    "\ufeff\r\n# Ships\r\n" + " \r\n\r\n".join(TOPICS) + "\r\n",
], ids=["clean", "unended", "mark", "crlf", "blank", "all"])
def test_a_file_lints_like_its_topics_however_it_was_saved(tmp_path, text):
    (tmp_path / "topics").write_bytes(text.encode())
    assert lint("--file", tmp_path / "topics") == lint(*TOPICS)


def test_an_asyncapi_document_lints_like_its_addresses():
    channels = {f"c{number}": {"address": topic} for number, topic in enumerate(TOPICS)}
    for text in (json.dumps({"asyncapi": "3.0.0", "channels": channels}),
                 "asyncapi: 2.6.0\nchannels:\n" + "".join(f"  {each}: {{}}\n" for each in TOPICS)):
        assert lint("--file", "-", stdin=text.encode()) == lint(*TOPICS)


def test_what_cannot_be_linted_exits_with_2_and_names_the_cause(tmp_path):
    for words, stdin, cause in [
        ([], b"", "give a topic"),
        (["--file", tmp_path / "absent"], b"", "absent"),
        (["--file", "-"], "a\nb".encode("utf-16"), "UTF-"),
        (["a", "--profile", "flat"], b"", "hierarchy"),
        (["a", "--disable", "missing"], b"", "missing-version"),
        (["--subscription", "a"], b"", "--profile dotted"),
    ]:
        result = run(SWITCHYARD, "lint", *words, stdin=stdin)
        assert (result.returncode, result.stdout) == (2, b"") and cause in result.stderr, words


def test_the_route_finds_what_the_command_does(any_broker):
    admin = Admin(any_broker)
    assert admin.post("lint", {"topics": TOPICS})["findings"] == lint(*TOPICS)[1]
    dotted = {"profile": "dotted", "topics": ["lab.ships.port_Call"], "subscriptions": ["lab.x"],
              "environments": ["lab"]}
    findings = admin.post("lint", dotted)["findings"]
    assert rules(findings) == ["kebab-case", "subscription-name"]
    assert findings == lint("--profile", "dotted", "lab.ships.port_Call", "--subscription", "lab.x",
                            "--environment", "lab")[1]
    assert admin.post("lint", {"topics": ["a"] * 10_001}, expect=400)["field"] == "topics"


def test_each_example_in_the_manual_prints_what_it_shows():
    manual.follow("lint.md")
