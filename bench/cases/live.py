"""`live`: how soon its page shows a movie, its map beside that of `auto`, and its memory."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import Request, urlopen

from cases.web import served
from frazil import Client
from harness import Bench, case
from measure import CommandError
from results import Row
from scoring import Reference

OPTICS = ("--voltage", 300, "--cs", 2.7, "--dose", 50)
INTERVAL = 2.0  # s between movies, which is six times a microscope's pace
# The map then ends well short of Nyquist, and of the 5 Å at which both would polish for half an hour.
BLURRED = ("--particles-per-image", 40, "--bfactor", 350)


class Session:
    def __init__(self, bench: Bench, folder: Path, flags: tuple[Any, ...]) -> None:
        self.bench, self.scope, self.folder, self.log = (
            bench,
            folder / "scope",
            folder / "live",
            folder / "live.log",
        )
        self.scope.mkdir(parents=True)
        words = [bench.frazil.program, "live", "--watch", self.scope, "--out", self.folder, *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(list(map(str, words)), stdout=log, stderr=log)

    def check(self) -> None:
        if self.process.poll():
            raise CommandError(f"live failed; {self.log} ends:\n{self.log.read_text()[-800:]}")

    def until(self, condition: Callable[[dict[str, Any]], bool]) -> None:
        status = self.folder / "session/status.json"
        while not (status.exists() and condition(json.loads(status.read_text()))):
            self.check()
            time.sleep(0.1)

    def finish(self) -> None:
        self.bench.frazil.command(["steer", self.folder, "--finish"], f"{self.log}.steer")
        self.process.wait()
        self.check()

    def record(self) -> Any:
        return json.loads((self.folder / "job.json").read_text())


@contextmanager
def watching(bench: Bench, out: str, *flags: str | float | Path) -> Iterator[Session]:
    shutil.rmtree(bench.work / out, ignore_errors=True)
    session = Session(bench, bench.work / out, (*flags, "--threads", bench.frazil.threads))
    try:
        session.until(bool)
        yield session
    finally:
        session.process.kill()


def delays_of_page(bench: Bench, session: Session, movies: list[Path], interval: float) -> list[float]:
    """From each movie's arrival until the API has listed it and drawn its picture."""
    arrived: dict[str, float] = {}
    delays: dict[str, float] = {}
    with served(bench, session.folder.parent) as (url, token):
        client = Client(url, token)
        project = client.request("POST", "/projects", {"title": "Live", "folder": str(session.folder)})
        page, began, revision = f"/projects/{project['id']}/live/top", time.monotonic(), 0
        while len(delays) < len(movies):
            if len(arrived) < len(movies) and time.monotonic() >= began + interval * len(arrived):
                movie = movies[len(arrived)]
                os.link(movie, session.scope / movie.name)
                arrived[movie.name] = time.monotonic()
            session.check()
            now = client.request("GET", page)
            if now["set_aside"]:
                raise CommandError(f"live set aside {now['set_aside']}")
            names = client.request("GET", f"{page}/movies")["names"] if now["revision"] != revision else []
            revision = now["revision"]
            for row, name in enumerate(names):
                if name not in delays:
                    picture = Request(f"{url}/api/v1{page}/movies/{row}/picture")
                    picture.add_header("Authorization", f"Bearer {token}")
                    with urlopen(picture) as answer:
                        answer.read()
                    delays[name] = time.monotonic() - arrived[name]
            time.sleep(0.25)
    return list(delays.values())


def beside_auto(count: int, specimen: tuple[str | int, ...], bench: Bench) -> Iterator[Row]:
    out, job = f"live-{count}", bench.frazil.job
    size = ("--count", count, "--width", 2048, "--height", 2048, "--frames", 24, "--pixel-size", 1.2)
    data = job(
        "simulate",
        f"{out}/data",
        "--kind",
        "movies",
        "--model",
        bench.public("models/2w0o.pdb.gz"),
        *size,
        *specimen,
    )
    optics = (*OPTICS, "--pixel-size", 1.2, "--gain", data.folder / "gain.mrc")
    flags = (*optics, "--diameter", round(data.result("diameter")), "--symmetry", "O")
    with watching(bench, f"{out}/session", *flags) as session:
        delays = delays_of_page(bench, session, sorted((data.folder / "movies").iterdir()), INTERVAL)
        yield Row("median time until the page shows a movie", "s", median(delays), digits=1)
        yield Row("the longest", "s", max(delays), at_most=10, digits=1)
        last_shown = time.monotonic()
        session.finish()
    yield Row("from the last movie to the end", "s", time.monotonic() - last_shown, digits=0)
    yield Row("numbered jobs", "", len(list(session.folder.glob("J*"))), digits=0)
    auto = job("auto", f"{out}/auto", "--movies", data.folder / "movies/*.tiff", *flags)
    reference = Reference(data.folder / "truth.mrc")
    theirs, ours = (
        reference.resolution(one / "map.mrc", search=True) for one in (auto.folder, session.folder)
    )
    yield Row("resolution of auto", "Å", theirs)
    yield Row("resolution, within 10% of that", "Å", ours, at_most=1.1 * theirs)
    yield Row("resolution that auto reports", "Å", auto.result("resolution"))
    yield Row("resolution that live reports", "Å", session.record()["results"]["resolution"])


def usage(pid: int) -> tuple[float, float]:
    """A process's resident MB, and the CPU seconds of it and of the jobs that it has run."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks = sum(map(int, fields[11:15]))
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


def memory(count: int, bench: Bench) -> Iterator[Row]:
    out, parts, kinds = f"live-memory-{count}", 10, 20
    size = ("--count", kinds, "--width", 256, "--height", 256, "--frames", 4, "--pixel-size", 4)
    data = bench.frazil.job("simulate", f"{out}/data", "--kind", "movies", *size)
    movies = sorted((data.folder / "movies").iterdir())
    flags = (*OPTICS, "--pixel-size", 4, "--gain", data.folder / "gain.mrc", "--diameter", 125)
    with watching(bench, f"{out}/session", *flags, "--until", "particles") as session:
        worker = session.record()["worker_pid"]

        def feed(first: int, last: int) -> tuple[float, float]:
            before = usage(worker)[1]
            for number in range(first, last):
                os.link(movies[number % kinds], session.scope / f"movie_{number:05}.tiff")
            session.until(partial(has_picked, last))
            return usage(worker)[0], usage(worker)[1] - before

        # The last few of each end come singly, as from a microscope.
        share, singles = count // parts, 3
        feed(0, share - singles)
        early = [feed(number, number + 1) for number in range(share - singles, share)]
        feed(share, count - singles)
        late = [feed(number, number + 1) for number in range(count - singles, count)]
        session.finish()
    yield Row(f"memory after {share} movies", "MB", early[-1][0], digits=1)
    yield Row(f"after {count}, within 10 MB of that", "MB", late[-1][0], at_most=early[-1][0] + 10, digits=1)
    yield Row("peak memory of any of its processes", "MB", session.record()["peak_memory"] / 1e6, digits=0)
    cost = median(seconds for _, seconds in early)
    yield Row(f"CPU time for one more movie, at {share}", "s", cost)
    yield Row(f"at {count}", "s", median(seconds for _, seconds in late), at_most=1.5 * cost)
    listed = session.record()["results"]["movies"]
    yield Row("movies in its tables", "", listed, at_least=count, at_most=count, digits=0)


@case("live-k3", "four movies of 5,760 × 4,092 × 40, one by one, as far as their particles")
def k3(bench: Bench) -> Iterator[Row]:
    size = ("--count", 1, "--width", 5760, "--height", 4092, "--frames", 40, "--pixel-size", 1.06)
    data = bench.frazil.job("simulate", "live-k3/data", "--kind", "movies", *size)
    flags = (*OPTICS, "--pixel-size", 1.06, "--gain", data.folder / "gain.mrc", "--diameter", 125)
    with watching(bench, "live-k3/session", *flags, "--until", "particles") as session:
        costs = []
        for number in range(4):
            os.link(next((data.folder / "movies").iterdir()), session.scope / f"movie_{number}.tiff")
            session.until(partial(has_picked, number + 1))
            costs.append(usage(session.record()["worker_pid"])[1])
    each = (costs[-1] - costs[0]) / (len(costs) - 1)
    yield Row("CPU time for each after the first", "s", each, digits=1)
    yield Row(
        "share of the cores that 300 an hour take",
        "%",
        100 * each / 12 / bench.frazil.threads,
        at_most=100,
        digits=0,
    )


def has_picked(count: int, status: dict[str, Any]) -> bool:
    return bool(status["movies"] == count and status["unpicked"] == 0)


case("live", "100 simulated movies of 2,048² × 24 of apoferritin, beside `auto`")(
    partial(beside_auto, 100, BLURRED)
)
case("live-memory", "2,000 movies of 256² × 4, as far as their particles")(partial(memory, 2000))
case("live-small", "the case `live` with 25 movies")(partial(beside_auto, 25, BLURRED))
case("live-sharp", "10 such movies, crowded and sharp enough to be polished")(partial(beside_auto, 10, ()))
case("live-memory-small", "the case `live-memory` with 100 movies")(partial(memory, 100))
