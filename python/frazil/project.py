"""One project on a server."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from .arrays import Columns, Map, write_map, write_star
from .connection import Connection, segment
from .job import Job, Output, State

File = str | os.PathLike[str]


class Project:
    def __init__(self, connection: Connection, description: dict[str, Any]) -> None:
        self.id: str = description["id"]
        self.title: str = description["title"]
        #: On the server.
        self.folder: str = description["folder"]
        self._connection = connection
        self._path = f"/projects/{self.id}"

    def __repr__(self) -> str:
        return f"<Project {self.id} {self.title!r}>"

    def job(self, name: str) -> Job:
        summary = self._connection.request("GET", f"{self._path}/jobs/{segment(name)}")
        return Job(self._connection, self.id, summary)

    def jobs(self, *, state: State | None = None, tag: str | None = None) -> list[Job]:
        return [
            Job(self._connection, self.id, job)
            for job in self._connection.request("GET", f"{self._path}/jobs")
            if state in (None, job["state"]) and tag in (None, *job["tags"])
        ]

    def share(self, user: str, role: Literal["viewer", "editor", "owner"]) -> None:
        self._connection.request("PUT", f"{self._path}/members/{segment(user)}", {"role": role})

    def queue(
        self,
        job_type: str,
        /,
        *,
        title: str = "",
        notes: str = "",
        tags: Sequence[str] = (),
        lane: str = "",
        node: str = "",
        priority: int = 0,
        **flags: object,
    ) -> Job:
        """Creates a job and queues it. `flags` are its inputs and parameters, with _ for -.

        An input is a Job, a Job's output(), a path on the server, or a list of those. It need not be done.
        """
        types = self._connection.request("GET", "/job-types")["types"]
        inputs = {one["name"] for kind in types if kind["name"] == job_type for one in kind["inputs"]}
        given = {
            name.strip("_").replace("_", "-"): self._plain(v) for name, v in flags.items() if v is not None
        }
        body = {
            "type": job_type,
            "inputs": {name: value for name, value in given.items() if name in inputs},
            "parameters": {name: value for name, value in given.items() if name not in inputs},
            "title": title,
            "notes": notes,
            "tags": tags,
            "lane": lane,
            "node": node,
            "priority": priority,
        }
        return Job(self._connection, self.id, self._connection.request("POST", f"{self._path}/jobs", body))

    def _plain(self, value: object) -> object:
        """As JSON can hold it. A job of another project is named by its folder."""
        if isinstance(value, Job):
            return value.id if value.project == self.id else value.describe()["folder"]
        if isinstance(value, Output):
            return f"{self._plain(value.job)}.{value.name}"
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return [self._plain(one) for one in value] if isinstance(value, list | tuple | range) else value

    def upload(self, file: File) -> str:
        """Copies a file of this machine into the project, and returns its path there."""
        path = Path(file)
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(path.stat().st_size)}
        address = f"{self._path}/uploads/{segment(path.name)}"
        with path.open("rb") as data, self._connection.open("PUT", address, None, data, headers) as response:
            return str(json.load(response)["path"])

    def add_external(
        self,
        program: str,
        *,
        parents: Sequence[Job] = (),
        title: str = "",
        particles: Columns | File | None = None,
        micrographs: Columns | File | None = None,
        picks: Columns | File | None = None,
        optics: Columns | None = None,
        maps: Mapping[Literal["map", "half_a", "half_b", "mask"], Map | File] | None = None,
        files: File | Sequence[File] = (),
    ) -> Job:
        """Queues an `external` job that holds another program's results: arrays, or files on this machine.

        Rows of particles or micrographs go with `optics`, or else those of the first parent that has such.
        """
        files = [files] if isinstance(files, str | os.PathLike) else files
        inputs: dict[str, Any] = {"from": list(parents), "files": [self.upload(file) for file in files]}
        results = {"particles": particles, "micrographs": micrographs, "picks": picks}
        with TemporaryDirectory() as folder:
            for name, rows in results.items():
                if isinstance(rows, str | os.PathLike):
                    inputs[name] = self.upload(rows)
                elif rows is not None:
                    groups = (
                        _optics_of(parents, name) if optics is None or name == "picks" else {"optics": optics}
                    )
                    write_star(Path(folder, f"{name}.star"), {**groups, name: rows})
                    inputs[name] = self.upload(Path(folder, f"{name}.star"))
            for name, volume in (maps or {}).items():
                if isinstance(volume, Map):
                    write_map(Path(folder, f"{name}.mrc"), volume)
                inputs[name] = self.upload(Path(folder, f"{name}.mrc") if isinstance(volume, Map) else volume)
        return self.queue("external", title=title or program, program=program, **inputs)


def _optics_of(parents: Sequence[Job], output: str) -> dict[str, Columns]:
    for parent in parents if output != "picks" else ():
        if any(one["name"] == output for one in parent.describe()["outputs"]):
            return {"optics": parent.table(output, block="optics")}
    return {}
