"""A client of the REST API, which checks every answer against the broker's openapi.json."""

import contextlib
import functools
import http.client
import json
import re
import urllib.parse

import jsonschema

from harness.programs import SWITCHYARD
from harness.waiting import DEADLINE_SECONDS

BAD_PASSWORD = 0x86


def quote(text):
    """For one segment of a path, or one value of a query."""
    return urllib.parse.quote(text, safe="")


def _without_repeats(members):
    names = [name for name, _ in members]
    assert len(set(names)) == len(names), f"a name is repeated among {sorted(names)}"
    return dict(members)


class Description:
    def __init__(self, text):
        self.document = json.loads(text, object_pairs_hook=_without_repeats)
        self._resolver = jsonschema.RefResolver.from_schema(self.document)

    def operations(self):
        """(method, path relative to /v1, operation) for each."""
        return [(method.upper(), path.removeprefix("/v1/"), operation)
                for path, item in self.document["paths"].items()
                for method, operation in item.items()]

    def validate(self, value, schema):
        jsonschema.Draft202012Validator(schema, resolver=self._resolver).validate(value)

    def check(self, method, path, body, response, answer):
        found = [operation for its_method, pattern, operation in self.operations()
                 if its_method == method
                 and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path.partition("?")[0])]
        if not found:
            assert response.status in (400, 401, 404, 405), f"{method} {path} is not described"
            self.validate(answer, {"$ref": "#/components/schemas/Problem"})
            return
        operation, = found
        described = operation["responses"][
            str(response.status) if response.status < 400 else "default"]
        if "content" in described:
            self.validate(answer, described["content"][response.headers["Content-Type"]]["schema"])
        else:
            assert answer is None
        if response.status >= 400:
            assert answer["status"] == response.status
        elif isinstance(body, (dict, list)):
            self.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])


_description_of = functools.cache(Description)


class Admin:
    """Paths are relative to /v1. `expect` is a status; without it, any 2xx will do.

    A dict or a list is sent as JSON. Bytes go as they are, and an iterator as chunks.
    """

    def __init__(self, broker, token=None):
        self._broker = broker
        self._token = broker.token() if token is None else token
        own = {"Authorization": f"Bearer {broker.token()}"}
        self.description = _description_of(broker.get("/v1/openapi.json", own).text)

    def request(self, method, path, body=None, expect=None, headers=()):
        path = path.removeprefix("/")
        headers = dict(headers)
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        data = json.dumps(body).encode() if isinstance(body, (dict, list)) else body
        connection = http.client.HTTPConnection(self._broker.admin, timeout=DEADLINE_SECONDS)
        with contextlib.closing(connection):
            connection.request(method, f"/v1/{path}", data, headers)
            response = connection.getresponse()
            text = response.read().decode()
        assert response.status == expect if expect else response.status < 300, text
        answer = json.loads(text) if text else None
        self.description.check(method, path, body, response, answer)
        return answer

    get = functools.partialmethod(request, "GET")
    put = functools.partialmethod(request, "PUT")
    post = functools.partialmethod(request, "POST")
    delete = functools.partialmethod(request, "DELETE")

    def items(self, path, limit=100):
        """A whole list, page by page."""
        first = f"{path}{'&' if '?' in path else '?'}limit={limit}"
        pages = [self.get(first)]
        while pages[-1]["next"] is not None:
            pages.append(self.get(f"{first}&cursor={quote(pages[-1]['next'])}"))
        assert all(len(page["items"]) <= limit for page in pages)
        return [item for page in pages for item in page["items"]]


def cli(broker, *words):
    """The command line of a verb, aimed at this broker."""
    return [SWITCHYARD, *words, "--admin", broker.admin, "--data-dir", broker.data_dir]


def log_in(broker, username, password, client_id="", persistent=False, expect=0):
    """A raw MQTT 5 client, whose CONNACK had the reason code `expect`."""
    client = broker.socket()
    assert client.connect(client_id, username=username, password=password,
                          persistent=persistent) == expect
    return client
