"""The terms of the cost model for several tasks, a check of it, and what it says of 64 nodes."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cost_model import POSE_BYTES, Cluster, Terms, extrapolated, predict
from harness import Bench, CannotRunError, case
from program import Job
from results import Row

EXTENT = 256  # Å
# A sample grows fourfold whenever the resolution stalls. The last round is the reconstruction.
MILLION = [6_000] * 10 + [24_000] * 3 + [96_000] * 3 + [384_000] * 3 + [1_000_000] * 4


def refine(bench: Bench, count: int, box: int, tasks: int) -> Job:
    data = bench.work / f"nodes/{count}-{box}"
    if tasks == 2:
        flags = ("--count", count, "--box", box, "--pixel-size", EXTENT / box, "--snr", 0.2)
        bench.frazil.job("simulate", f"nodes/{count}-{box}", *flags)
    inputs = ("--particles", data, "--map", data, "--tasks", tasks)
    return bench.frazil.job("refine", f"nodes/{count}-{box}-{tasks}", *inputs, threads=1)


def events(job: Job, kind: str) -> list[dict[str, Any]]:
    lines = map(json.loads, (job.folder / "events.jsonl").read_text().splitlines())
    return [event for event in lines if event["event"] == kind]


def rounds_of(job: Job) -> list[int]:
    return [
        one["total"] for one in events(job, "step") if one["step"].startswith(("Iteration", "Reconstructing"))
    ]


def cpu_seconds(job: Job) -> float:
    record = json.loads((job.folder / "job.json").read_text())
    return float(sum(work["cpu_seconds"] for work in record["task_work"]) or record["cpu_seconds"])


def terms_of(job: Job, box: int) -> Terms:
    """From what each of two tasks has reported, as means over the rounds."""
    rounds, reports = rounds_of(job), events(job, "task")
    *leaders, last = (one for one in reports if one["task"] == 1)
    serial = sum(one["cpu_seconds"] - one["share_seconds"] - one["exchange_seconds"] for one in leaders)

    def most_written(task: int) -> float:
        return float(max(one["bytes_written"] for one in reports if one["task"] == task))

    return Terms(
        box,
        particle=sum(one["share_seconds"] for one in reports) / sum(rounds),
        serial=serial / len(rounds),
        ending=last["cpu_seconds"],
        exchange=sum(one["exchange_seconds"] for one in reports) / len(rounds),
        sums=most_written(2),
        state=most_written(1) - POSE_BYTES * max(rounds),
    )


def storage_rate(folder: Path) -> float:
    """Bytes a second. Half of all that is exchanged is written, and reading here costs only CPU time."""
    content, start = os.urandom(1 << 20) * 32, time.perf_counter()
    with (folder / "probe").open("wb") as file:
        file.write(content)
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    (folder / "probe").unlink()
    return 2 * len(content) / seconds


def term_rows(terms: Terms) -> Iterator[Row]:
    rows = (
        Row("a particle in a round", "ms", 1e3 * terms.particle),
        Row("the leader alone, in a round", "s", terms.serial),
        Row("and at the end", "s", terms.ending),
        Row("packing and adding, in a round", "s", terms.exchange, digits=3),
        Row("a follower's sums", "MB", terms.sums / 1e6, digits=1),
        Row("the state", "MB", terms.state / 1e6, digits=1),
    )
    yield from (row.named(f"box {terms.box}") for row in rows)


def check_rows(job: Job, terms: Terms, tasks: int, rate: float) -> Iterator[Row]:
    """The model is told the job's rounds, and nothing else of it."""
    rounds = rounds_of(job)
    cpu = (
        sum(rounds) * terms.particle
        + terms.ending
        + len(rounds) * (terms.serial + (tasks - 1) * terms.exchange)
    )
    wall = predict(terms, rounds, Cluster(tasks, 1, rate, rate, has_images_in_memory=True)).total
    for name, measured, predicted in (("CPU", cpu_seconds(job), cpu), ("wall", job.cost.seconds, wall)):
        note = f"{measured:.1f} s against {predicted:.1f} s"
        yield Row(
            f"{name} time over the model's", "", measured / predicted, at_least=0.7, at_most=1.3, note=note
        )


@case("nodes", "the cost model for several tasks: its terms, a check with one and two, and 64 nodes")
def nodes(bench: Bench) -> Iterator[Row]:
    if bench.frazil.threads < 2:
        raise CannotRunError("it needs two cores")
    small, large = (terms_of(refine(bench, 1024, box, 2), box) for box in (48, 96))
    yield from (*term_rows(small), *term_rows(large))
    rate = storage_rate(bench.work)
    yield Row("this storage", "GB/s", rate / 1e9)

    two, one = (refine(bench, 4096, 64, tasks) for tasks in (2, 1))
    for tasks, job in ((1, one), (2, two)):
        checks = check_rows(job, extrapolated(small, large, 64), tasks, rate)
        yield from (row.named(f"4,096 in box 64, {tasks} of 2") for row in checks)
    shells = abs(EXTENT / one.result("resolution") - EXTENT / two.result("resolution"))
    yield Row("their resolutions differ by", "shells", shells, at_most=1)

    real = extrapolated(small, large, 256)
    yield from term_rows(real)
    for tasks in (1, 4, 16, 64):
        times = predict(real, MILLION, Cluster(tasks, 32, storage=10e9, link=2.5e9, serial_threads=8))
        parts = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in vars(times).items())
        yield Row(f"a million on {tasks} × 32 cores, by the model", "s", times.total, digits=0, note=parts)
