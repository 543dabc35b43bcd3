"""The way in."""

import os
from typing import Any

from .connection import Connection, FrazilError, Query, segment
from .project import Project


class Client:
    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 300) -> None:
        """By default from FRAZIL_URL, or else this machine's usual port, and from FRAZIL_TOKEN."""
        token = token or os.environ.get("FRAZIL_TOKEN")
        if not token:
            raise FrazilError("FRAZIL_TOKEN", "is not set", "Make a token on your account's page in the app.")
        address = url or os.environ.get("FRAZIL_URL") or "http://127.0.0.1:39000"
        self._connection = Connection(address, token, timeout)

    def request(self, method: str, path: str, body: object = None, query: Query = None) -> Any:
        """Calls any route, given its path after /api/v1, and returns its JSON."""
        return self._connection.request(method, path, body, query)

    def projects(self) -> list[Project]:
        return [Project(self._connection, one) for one in self.request("GET", "/projects")]

    def project(self, name: str) -> Project:
        """By its id, such as "P1"."""
        return Project(self._connection, self.request("GET", f"/projects/{segment(name)}"))

    def create_project(
        self, title: str, *, description: str = "", folder: str | os.PathLike[str] | None = None
    ) -> Project:
        body = {"title": title, "description": description} | (
            {"folder": os.fspath(folder)} if folder else {}
        )
        return Project(self._connection, self.request("POST", "/projects", body))
