"""Requests to one server."""

import json
from collections.abc import Mapping
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, BinaryIO
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

Query = Mapping[str, object] | None


class FrazilError(Exception):
    """What the server refused or could not do. `status` is 0 if it gave no answer."""

    def __init__(self, subject: str, cause: str, remedy: str, status: int = 0) -> None:
        super().__init__(subject, cause, remedy, status)
        self.subject, self.cause, self.remedy, self.status = subject, cause, remedy, status

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}. {self.remedy}"


def segment(name: object) -> str:
    return quote(str(name), safe="")


class Connection:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        self.url = url.rstrip("/")
        self._token, self._timeout = token.strip(), timeout
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or parts.path or parts.query:
            raise FrazilError(url, "is not a server's address", "Give the one that `frazil serve` prints.")
        # A cluster's proxy cannot reach this machine's loopback, and must not see the token.
        is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._opener = build_opener(ProxyHandler({} if is_local else None))

    def open(
        self,
        method: str,
        path: str,
        query: Query = None,
        data: bytes | BinaryIO | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> HTTPResponse:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        search = urlencode({name: str(v).lower() if isinstance(v, bool) else v for name, v in given.items()})
        address = f"{self.url}/api/v1{path}{search and '?'}{search}"
        request = Request(address, data, dict(headers or {}), method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            response: HTTPResponse = self._opener.open(request, timeout=self._timeout)
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            raise self._silence(error) from error
        return response

    def request(self, method: str, path: str, body: object = None, query: Query = None) -> Any:
        """Calls any route, given its path after /api/v1, and returns its JSON."""
        data = None if body is None else json.dumps(body, allow_nan=False).encode()
        with self.open(method, path, query, data, {"Content-Type": "application/json"}) as response:
            return json.loads(self._read(response) or b"null")

    def content(self, path: str, query: Query = None) -> bytes:
        with self.open("GET", path, query) as response:
            return self._read(response)

    def download(self, path: str, file: Path) -> None:
        """The file appears whole or not at all."""
        part = file.with_name(f".{file.name}.part")
        try:
            with self.open("GET", path) as response, part.open("wb") as output:
                while piece := self._read(response, 1 << 22):
                    output.write(piece)
                if response.length:
                    raise self._silence("the download broke off")
            part.replace(file)
        finally:
            part.unlink(missing_ok=True)

    def _read(self, response: HTTPResponse, count: int | None = None) -> bytes:
        try:
            return response.read(count)
        except (OSError, HTTPException) as error:
            raise self._silence(error) from error

    def _silence(self, reason: object) -> FrazilError:
        return FrazilError(self.url, f"does not answer: {reason}", "Check that `frazil serve` is running.")

    def _refusal(self, error: HTTPError) -> FrazilError:
        with error:
            try:
                return FrazilError(**json.load(error)["error"], status=error.code)
            except (ValueError, KeyError, TypeError):
                cause = f"answered {error.code} {error.reason}"
                return FrazilError(self.url, cause, "Check the address, and any proxy.", error.code)
