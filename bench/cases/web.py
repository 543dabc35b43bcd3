"""The web app on large projects, and the API among many event streams."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import numpy as np

from frazil import Client, Project
from harness import Bench, CannotRunError, case
from results import Row

JOBS, MICROGRAPHS, STREAMS, REQUESTS, CALLERS = 1000, 20_000, 100, 2000, 4
WEB = Path(__file__).resolve().parents[2] / "scripts/web.sh"


@contextmanager
def served(bench: Bench, folder: Path) -> Iterator[tuple[str, str]]:
    """The address of a new server, and its administrator's token."""
    command = [str(bench.frazil.program), "serve", "--port", "0"]
    environment = os.environ | {"FRAZIL_HOME": str(folder / "instance")}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            link = next(
                found
                for line in server.stdout or ()
                if (found := re.search(r"(\S+)/setup\?token=(\w+)", line))
            )
            account = {"name": "admin", "password": os.urandom(8).hex()}
            Client(link[1], link[2]).request("POST", "/setup", account | {"folders": [str(folder)]})
            connection = HTTPConnection(urlsplit(link[1]).netloc)
            connection.request(
                "POST", "/api/v1/session", json.dumps(account), {"Content-Type": "application/json"}
            )
            yield link[1], re.split("[=;]", connection.getresponse().headers["Set-Cookie"])[1]
        finally:
            server.terminate()


def with_many_jobs(client: Client) -> Project:
    """Copies of a real job, each the child of one of the ten before it."""
    project = client.create_project("Many jobs")
    first = project.queue("simulate", count=20, box=32, pixel_size=6)
    second = Path(project.folder, project.queue("downsample", particles=first, box=16).wait().id)
    record, random = (second / "job.json").read_text(), np.random.default_rng(1)
    for number in range(3, JOBS + 1):
        copy = shutil.copytree(second, second.with_name(f"J{number}"), ignore=shutil.ignore_patterns("queue"))
        (copy / "job.json").write_text(record.replace("J1/", f"J{max(1, number - random.integers(1, 11))}/"))
    return project


def with_many_micrographs(client: Client) -> tuple[Project, str]:
    """Links to one image, with the measures of its fit scattered."""
    project = client.create_project("Many micrographs")
    made = project.queue("simulate", kind="micrographs", count=1, width=4096, height=4096, pixel_size=1)
    fitted = project.queue("ctf", micrographs=made).wait()
    row, random = fitted.table("micrographs"), np.random.default_rng(1)
    numbers = [name for name in row.dtype.names or () if row.dtype[name].kind == "f"]
    columns = {name: (row[name] * random.lognormal(0, 0.2, MICROGRAPHS)).round(4) for name in numbers}
    names = [f"movies/FoilHole_{i:08}_Data_{i * 7:08}_fractions.mrc" for i in range(MICROGRAPHS)]
    Path(project.folder, "movies").mkdir()
    for name in names:
        os.link(Path(project.folder, row["rlnMicrographName"][0].decode()), Path(project.folder, name))
    columns |= {"rlnMicrographName": np.array(names), "rlnOpticsGroup": np.ones(MICROGRAPHS, int)}
    return project, project.add_external("bench", parents=[fitted], micrographs=columns).wait().id


def open_seconds(url: str, token: str, selector: str) -> list[float]:
    done = subprocess.run(
        ["bash", WEB, "time-page", url, selector],
        env=os.environ | {"FRAZIL_TOKEN": token},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise CannotRunError(f"it needs Chromium and Node.js: {done.stderr[-300:]}")
    return [float(word) / 1000 for word in done.stdout.splitlines()[-1].split()]


def latencies(url: str, token: str, project: Project) -> list[float]:
    """In ms, of what a page asks. Every tenth request changes a job, and so feeds all the streams."""
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept-Encoding": "gzip",
    }
    home = f"/api/v1/projects/{project.id}"
    paths = [
        "/api/v1/projects",
        "/api/v1/queue",
        home,
        f"{home}/jobs",
        f"{home}/jobs/J1",
        f"{home}/jobs/J1/log",
    ]

    def call(_: int) -> list[float]:
        connection, times = HTTPConnection(urlsplit(url).netloc), []
        for i in range(REQUESTS // CALLERS):
            began = time.perf_counter()
            if i % 10 == 0:
                connection.request("PATCH", f"{home}/jobs/J1", json.dumps({"title": str(began)}), headers)
            else:
                connection.request("GET", paths[i % len(paths)], None, headers)
            with connection.getresponse() as response:
                if not response.read() or response.status != 200:
                    raise RuntimeError(f"the server answered {response.status}")
            times.append(1000 * (time.perf_counter() - began))
        return times

    with ExitStack() as streams, ThreadPoolExecutor(CALLERS) as pool:
        for _ in range(STREAMS):
            stream = HTTPConnection(urlsplit(url).netloc)
            stream.request("GET", f"{home}/events", None, headers)
            streams.enter_context(stream.getresponse())
        return [one for times in pool.map(call, range(CALLERS)) for one in times]


@case("web", "The web app and the API")
def web(bench: Bench) -> Iterator[Row]:
    folder = bench.work.resolve() / "web"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with served(bench, folder) as (url, token):
        client = Client(url, token)
        large, (small, job) = with_many_jobs(client), with_many_micrographs(client)
        for name, path, selector in (
            (f"{JOBS:,} jobs as cards", large.id, ".card.job"),
            (f"{JOBS:,} jobs as a table", f"{large.id}?view=table", "tbody tr"),
            (f"{JOBS:,} jobs as a graph", f"{large.id}?view=graph", ".card.node"),
            (f"curating {MICROGRAPHS:,}", f"{small.id}/jobs/{job}/curate", ".frame path"),
        ):
            seconds = open_seconds(f"{url}/projects/{path}", token, selector)
            yield Row(f"{name}: slowest opening", "s", max(seconds), at_most=1, digits=2)
        for name, project in (("3", small), (f"{JOBS:,}", large)):
            times = latencies(url, token, project)
            yield Row(f"{STREAMS} streams, {name} jobs: median request", "ms", median(times), digits=1)
            yield Row("99th percentile", "ms", float(np.percentile(times, 99)), at_most=50, digits=1)
