"""How the admin port serves the console's files. tests/console has what they do in a browser."""

import os
import re

import pytest

IS_BUILT = os.environ.get("SWITCHYARD_CONSOLE") != "OFF"
needs_console = pytest.mark.skipif(not IS_BUILT, reason="built without the console")


@needs_console
def test_the_page_needs_no_token_and_may_load_only_from_its_own_origin(any_broker):
    page = any_broker.get("/")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert page.headers["Cache-Control"] == "no-store"
    policy = dict(part.split(maxsplit=1)
                  for part in page.headers["Content-Security-Policy"].split(";"))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert any_broker.token() not in page.text


@needs_console
def test_what_the_page_names_is_served_with_its_type_and_may_be_kept(any_broker):
    types = set()
    for path in re.findall(r'(?:href|src)="([^"]*)"', any_broker.get("/").text):
        asset = any_broker.get(f"/{path}")
        assert asset.status == 200 and "immutable" in asset.headers["Cache-Control"], path
        types.add(asset.headers.get_content_type())
    assert types == {"image/svg+xml", "text/css", "text/javascript"}


@needs_console
def test_the_licences_of_what_is_bundled_are_served(any_broker):
    text = any_broker.get("/licenses.txt").text
    assert re.findall(r"^(\w+) \d+\.\d+\.\d+$", text, re.MULTILINE) == ["preact", "uplot"]
    assert text.count("Permission is hereby granted") == 2


def test_no_other_path_is_a_file(any_broker):
    for path in "/assets/", "/assets/console.js", "/assets/../index.html", "/admin.token":
        assert any_broker.get(path).status == 404, path


@pytest.mark.skipif(IS_BUILT, reason="built with the console")
def test_a_broker_without_the_console_says_so(any_broker):
    page = any_broker.get("/")
    assert page.status == 404 and "-DSWITCHYARD_CONSOLE=OFF" in page.text
