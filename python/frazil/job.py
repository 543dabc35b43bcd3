"""One job on a server."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

from .arrays import Map, Table, read_map, read_table
from .connection import Connection, FrazilError, segment

State = Literal[
    "queued",
    "running",
    "done",
    "failed",
    "cancelled",
    "interrupted",
    "cleaned",
    "damaged",
    "empty",
    "missing",
]

#: For how many seconds wait() bears with a server that is being restarted.
LONGEST_SILENCE = 300


class JobFailedError(FrazilError):
    """A job that was waited for will not finish unless someone acts."""


class Job:
    """Its properties ask the server each time."""

    def __init__(self, connection: Connection, project: str, summary: dict[str, Any]) -> None:
        self.project = project
        self.id: str = summary["id"]
        self.type: str = summary["type"]
        self._connection = connection
        self._path = f"/projects/{project}/jobs/{self.id}"

    def __repr__(self) -> str:
        return f"<Job {self.project} {self.id} {self.type}>"

    def describe(self) -> dict[str, Any]:
        """JobDetail, as the OpenAPI document has it."""
        return dict(self._connection.request("GET", self._path))

    @property
    def state(self) -> State:
        state: State = self.describe()["state"]
        return state

    @property
    def results(self) -> dict[str, Any]:
        """Its headline numbers, such as `resolution`."""
        return dict(self.describe()["results"])

    def output(self, name: str) -> "Output":
        """One output, such as "rejected", as the input of another job."""
        return Output(self, name)

    def wait(self, timeout: float | None = None) -> Self:
        """Returns once it is done. Raises JobFailedError, or TimeoutError while the job goes on."""
        began = heard = time.monotonic()
        while True:
            try:
                if self._is_done():
                    return self
                heard = time.monotonic()
            except FrazilError as error:
                is_away = error.status in (0, 502, 503, 504) and not isinstance(error, JobFailedError)
                if not is_away or time.monotonic() - heard > LONGEST_SILENCE:
                    raise
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{self.id} has not finished within {timeout} s")
            time.sleep(min(2, 0.05 + waited / 20))

    def _is_done(self) -> bool:
        job = self.describe()
        if job["blocked"]:
            raise JobFailedError(self.id, f"waits for {job['waiting_for']}", "See to that first.")
        if job["state"] in ("queued", "running", "done"):
            return bool(job["state"] == "done")
        if failure := job["failure"]:
            raise JobFailedError(f"{self.id}: {failure['subject']}", failure["cause"], failure["remedy"])
        raise JobFailedError(self.id, f"is {job['state']}", "retry() runs it again.")

    def cancel(self, *, keep: bool = False, now: bool = False) -> None:
        """With `keep`, it finishes early instead. With `now`, it saves no checkpoint first."""
        self._connection.request("POST", f"{self._path}/cancel", {"keep": keep, "now": now})

    def live(self) -> dict[str, Any]:
        """How a `live` job stands: Live, as the OpenAPI document has it."""
        return dict(self._connection.request("GET", f"/projects/{self.project}/live/{self.id}"))

    def steer(
        self, *, paused: bool | None = None, finish: bool | None = None, **settings: str | float | None
    ) -> dict[str, Any]:
        """Changes a `live` job's settings, with _ for -. None restores a default. Returns live()."""
        body: dict[str, Any] = {"settings": {name.replace("_", "-"): v for name, v in settings.items()}}
        body |= {name: v for name, v in (("paused", paused), ("finish", finish)) if v is not None}
        return dict(self._connection.request("PATCH", f"/projects/{self.project}/live/{self.id}", body))

    def retry(self, *, lane: str | None = None, afresh: bool = False) -> Self:
        body = {"afresh": afresh} | ({"lane": lane} if lane else {})
        self._connection.request("POST", f"{self._path}/retry", body)
        return self

    def edit(
        self, *, title: str | None = None, notes: str | None = None, tags: Sequence[str] | None = None
    ) -> None:
        given = {"title": title, "notes": notes, "tags": tags}
        self._connection.request("PATCH", self._path, {name: v for name, v in given.items() if v is not None})

    def delete(self, *, downstream: bool = False) -> None:
        self._connection.request("DELETE", self._path, query={"downstream": downstream})

    def log(self) -> list[str]:
        return [line["text"] for line in self._connection.request("GET", f"{self._path}/log")["lines"]]

    def table(
        self, output: str = "particles", *, block: str | None = None, columns: Sequence[str] = ()
    ) -> Table:
        """The rows of a STAR output or, with block="optics", its optics groups."""
        labels = columns if isinstance(columns, str) else ",".join(columns)
        query = {"format": "npy", "block": block, "columns": labels or None}
        content = self._connection.content(f"{self._path}/tables/{segment(output)}", query)
        return read_table(content)

    def map(self, output: str = "map") -> Map:
        with TemporaryDirectory() as folder:
            file = Path(folder, "map.mrc")
            self._connection.download(f"{self._path}/maps/{segment(output)}", file)
            return read_map(file)

    def download(self, name: str, to: str | PathLike[str] = ".") -> Path:
        """Copies a file of the job's folder, such as "report.html", to a file or into a folder."""
        file = Path(to, Path(name).name) if Path(to).is_dir() else Path(to)
        self._connection.download(f"{self._path}/files/{segment(name)}", file)
        return file


@dataclass(frozen=True)
class Output:
    job: Job
    name: str
