"""Calls the REST API of the Switchyard that runs at a site."""

import json
import urllib.error
import urllib.request
from typing import Any

from contenders import HOST, Site
from processes import TrialFailure

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(site: Site, method: str, path: str, body: object = None) -> Any:
    token = (site.folder / "data" / "admin.token").read_text().strip()
    request = urllib.request.Request(
        f"http://{HOST}:{site.admin_port}/v1/{path}",
        None if body is None else json.dumps(body).encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}, method=method)
    try:
        with DIRECT.open(request, timeout=30) as answer:
            return None if answer.status == 204 else json.load(answer)
    except urllib.error.HTTPError as refusal:
        cause = " ".join(refusal.read().decode(errors="replace").split())
        raise TrialFailure(f"{method} /v1/{path} got {refusal.code}: {cause}") from refusal
