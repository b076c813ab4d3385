"""A client for any OpenAI-compatible chat endpoint."""

import json
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Message = dict[str, str]

_PATIENCE = 1800  # seconds: a model on a busy CPU reads a few tokens a second


class EndpointError(Exception):
    """No answer came. That is never scored as a wrong one."""


class Endpoint(NamedTuple):
    url: str
    model: str
    key: str = ""

    def chat(self, messages: list[Message], max_tokens: int, schema: dict | None = None) -> str:
        body = {"model": self.model, "messages": messages, "max_tokens": max_tokens, "temperature": 0}
        if schema:
            shape = {"name": "action", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            return self._post(body)["choices"][0]["message"]["content"] or ""
        except HTTPError as error:
            raise EndpointError(f"{error}: {error.read(500).decode(errors='replace')}") from error
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise EndpointError(repr(error)) from error

    def _post(self, body: dict) -> dict:
        request = Request(f"{self.url.rstrip('/')}/chat/completions", json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        if self.key:
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        with urlopen(request, timeout=_PATIENCE) as response:
            return json.load(response)
