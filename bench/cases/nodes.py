"""The terms of the cost model for several tasks, a check of it, and what it says of 64 nodes."""

import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from cost_model import POSE_BYTES, Cluster, Terms, extrapolated, predict
from harness import Bench, CannotRunError, case
from program import Job
from results import Row

EXTENT = 256  # Å
# A sample grows fourfold whenever the resolution stalls.
ITERATIONS = [6_000] * 10 + [24_000] * 3 + [96_000] * 3 + [384_000] * 3 + [1_000_000] * 3


def refine(bench: Bench, count: int, box: int, tasks: int) -> Job:
    data = bench.work / f"nodes/{count}-{box}"
    if tasks == 2:
        flags = ("--count", count, "--box", box, "--pixel-size", EXTENT / box, "--snr", 0.2, "--bfactor", 20)
        bench.frazil.job("simulate", f"nodes/{count}-{box}", *flags)
    inputs = ("--particles", data, "--map", data, "--tasks", tasks)
    return bench.frazil.job("refine", f"nodes/{count}-{box}-{tasks}", *inputs, threads=1)


@dataclass
class Round:
    particles: int
    reports: list[dict[str, Any]] = field(default_factory=list)  # the `task` events since the last round's

    def total(self, name: str, task: int | None = None) -> float:
        return float(sum(one[name] for one in self.reports if task in (None, one["task"])))


def rounds_of(job: Job) -> list[Round]:
    """What comes before the first, or after the last, is in a round of no particles at the end."""
    rounds, rest = [], Round(0)
    current = rest
    for event in map(json.loads, (job.folder / "events.jsonl").read_text().splitlines()):
        if event["event"] == "step":
            is_round = event["step"].startswith(("Iteration", "Reconstructing"))
            rounds.append(current := Round(event["total"]) if is_round else rest)
        elif event["event"] == "task":
            current.reports.append(event)
    return [*(one for one in rounds if one is not rest), rest]


def cpu_seconds(job: Job) -> float:
    record = json.loads((job.folder / "job.json").read_text())
    return float(sum(work["cpu_seconds"] for work in record["task_work"]) or record["cpu_seconds"])


def terms_of(job: Job, box: int, typical: Callable[[list[float]], float]) -> Terms:
    """From what each of two tasks has reported. `typical` makes one figure of those of the rounds."""
    *rounds, rest = rounds_of(job)
    by_round = [
        (
            one.total("share_seconds") / one.particles,
            one.total("cpu_seconds", 1) - one.total("share_seconds", 1) - one.total("exchange_seconds", 1),
            rest.total("cpu_seconds", 1),
            one.total("exchange_seconds"),
            one.total("bytes_written", 2),
            one.total("bytes_written", 1) - POSE_BYTES * one.particles,
        )
        for one in rounds
    ]
    return Terms(box, *(typical(list(values)) for values in zip(*by_round, strict=True)))


def storage_rate(folder: Path) -> float:
    """Bytes a second. Half of all that is exchanged is written, and reading here costs only CPU time."""
    content, start = os.urandom(1 << 20) * 32, time.perf_counter()
    with (folder / "probe").open("wb") as file:
        file.write(content)
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    (folder / "probe").unlink()
    return 2 * len(content) / seconds


def term_rows(name: str, terms: Terms) -> Iterator[Row]:
    rows = (
        Row("a particle", "ms", 1e3 * terms.particle),
        Row("the leader alone", "s", terms.serial),
        Row("the ending", "s", terms.ending),
        Row("packing and adding", "s", terms.exchange, digits=3),
        Row("a follower's sums", "MB", terms.sums / 1e6, digits=1),
        Row("the state", "MB", terms.state / 1e6, digits=1),
    )
    yield from (row.named(name) for row in rows)


def check_rows(job: Job, terms: Terms, tasks: int, rate: float) -> Iterator[Row]:
    """The model is told the job's rounds, and nothing else of it."""
    rounds = [one.particles for one in rounds_of(job)[:-1]]
    cpu = (
        sum(rounds) * terms.particle
        + terms.ending
        + len(rounds) * (terms.serial + (tasks - 1) * terms.exchange)
    )
    wall = predict(
        [(count, terms) for count in rounds], Cluster(tasks, 1, rate, rate, has_images_in_memory=True)
    ).total
    for name, measured, predicted in (("CPU", cpu_seconds(job), cpu), ("wall", job.cost.seconds, wall)):
        note = f"{measured:.1f} s against {predicted:.1f} s"
        yield Row(
            f"{name} time over the model's", "", measured / predicted, at_least=0.7, at_most=1.3, note=note
        )


@case("nodes", "the cost model for several tasks: its terms, a check with one and two, and 64 nodes")
def nodes(bench: Bench) -> Iterator[Row]:
    if bench.frazil.threads < 2:
        raise CannotRunError("it needs two cores")
    measured = {box: refine(bench, 2048, box, 2) for box in (48, 128)}

    def terms_for(wanted: int, typical: Callable[[list[float]], float]) -> Terms:
        small, large = (terms_of(job, box, typical) for box, job in measured.items())
        return extrapolated(small, large, wanted)

    rate = storage_rate(bench.work)
    yield Row("this storage", "GB/s", rate / 1e9)
    two, one = (refine(bench, 6144, 80, tasks) for tasks in (2, 1))
    for name, tasks, job in (("one task", 1, one), ("two tasks", 2, two)):
        yield from (row.named(name) for row in check_rows(job, terms_for(80, fmean), tasks, rate))

    # A large set spends most of its time at its best resolution.
    iteration, reconstruction = (terms_for(256, itemgetter(index)) for index in (-2, -1))
    yield from term_rows("box 128, iteration", terms_for(128, itemgetter(-2)))
    yield from term_rows("box 256, iteration", iteration)
    yield from term_rows("box 256, reconstruction", reconstruction)
    rounds = [*((count, iteration) for count in ITERATIONS), (ITERATIONS[-1], reconstruction)]
    for storage in (10, 100):
        for tasks in (1, 4, 16, 64):
            times = predict(rounds, Cluster(tasks, 32, storage * 1e9, link=2.5e9, serial_threads=8))
            parts = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in vars(times).items())
            yield Row(f"model: {tasks} × 32 cores, {storage} GB/s", "s", times.total, digits=0, note=parts)
