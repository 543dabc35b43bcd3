"""Runs Frazil."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Command, Cost, measure


@dataclass(frozen=True)
class Job:
    folder: Path
    cost: Cost

    @property
    def record(self) -> Any:
        return json.loads((self.folder / "job.json").read_text())

    def result(self, name: str) -> Any:
        return self.record["results"][name]

    def warned_of(self, words: str) -> bool:
        return words in (self.folder / "events.jsonl").read_text()


@dataclass(frozen=True)
class Frazil:
    program: Path
    work: Path
    threads: int

    def job(self, kind: str, out: str, *flags: str | float | Path, threads: int | None = None) -> Job:
        """Runs a job afresh, into a folder under the work folder. Relative paths start at the work folder."""
        shutil.rmtree(self.work / out, ignore_errors=True)
        cost = self.command([kind, *flags, "--out", out, "--threads", threads or self.threads], f"{out}.log")
        return Job(self.work / out, cost)

    def command(self, words: Command, log: str) -> Cost:
        return measure([self.program, *words], self.work, self.work / log)
