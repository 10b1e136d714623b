"""Asks over a real socket, and holds each answer to the server's own OpenAPI description."""

import json
import re
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from jsonschema import Draft202012Validator


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def refusal(self, status):
        assert self.status == status, self.body
        return self.json["error"]


def closed(schema):
    """So that a field which is sent but not described is a failure."""
    return schema | {"additionalProperties": False} if "properties" in schema else schema


class Client:
    def __init__(self, port):
        self.port = port
        self.description = self.unchecked("GET", "/api/openapi.json").json

    def unchecked(self, method, target, body=None, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def ask(self, method, target, body=None, headers=None):
        answer = self.unchecked(method, target, body, headers)
        media_type, schema = answer.headers.get_content_type(), {"$ref": "#/components/schemas/Error"}
        if operation := self._operation(method, target.partition("?")[0]):
            content = operation["responses"]["200" if answer.status == 200 else "default"]["content"]
            schema = content[media_type]["schema"]
        else:
            assert (answer.status >= 400, media_type) == (True, "application/json")
        schemas = {name: closed(each) for name, each in self.description["components"]["schemas"].items()}
        found = (
            answer.json
            if media_type.endswith("json")
            else answer.body.decode(errors="replace" if media_type.endswith("pdf") else "strict")
        )
        Draft202012Validator(schema | {"components": {"schemas": schemas}}).validate(found)
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert not any(name.lower().startswith("access-control") for name in answer.headers)
        return answer

    def get(self, path, headers=None, **query):
        return self.ask("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path, headers=headers)

    def pages(self, path, **query):
        yield (page := self.get(path, **query).json)
        while page["next"]:
            yield (page := self.get(page["next"]).json)

    def _operation(self, method, path):
        for template, operations in self.description["paths"].items():
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
                return operations.get(method.lower())
        return None
