"""Wall time and peak memory of a command and everything that it starts.

The command runs under a fresh, small Python process, which is this file: Linux counts a parent's memory
towards its child's peak, and the benchmark itself holds large maps.
"""

import json
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

Command = Sequence[str | int | float | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    stopped: bool = False  # at its time limit, so it would have taken longer


class CommandError(Exception):
    pass


def measure(command: Command, folder: Path, log: Path, limit: float | None = None) -> Cost:
    """Runs a command in a folder for `limit` seconds at most, with its output going to the log."""
    words = [str(word) for word in command]
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        launcher = subprocess.run(
            [sys.executable, "-I", __file__, json.dumps(limit), *words],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=output,
            check=False,
        )
    if launcher.returncode != 0:
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-8:])
        raise CommandError(
            f"{Path(words[0]).name} failed with status {launcher.returncode}; {log} ends:\n{ending}"
        )
    return Cost(**json.loads(launcher.stdout))


def _resident_bytes_of_family(root: int) -> int:
    children: dict[int, list[int]] = {}
    pages: dict[int, int] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text(errors="replace").rpartition(")")[2].split()
        except OSError:  # It has ended.
            continue
        process = int(stat.parent.name)
        children.setdefault(int(fields[1]), []).append(process)
        pages[process] = int(fields[21])
    family = [root]
    for process in family:
        family.extend(children.get(process, []))
    return resource.getpagesize() * sum(pages.get(process, 0) for process in family)


def _launch(limit: float | None, command: list[str]) -> int:
    # The kernel knows the exact peak of the largest process. Only samples can give the sum over several.
    samples = [0]
    ended, stopped = threading.Event(), threading.Event()

    def sample() -> None:
        while not ended.wait(0.5):
            samples.append(_resident_bytes_of_family(process.pid))

    def stop() -> None:
        if not ended.wait(limit):
            stopped.set()
            process.terminate()

    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    for watch in (sample, stop):
        threading.Thread(target=watch, daemon=True).start()
    status = process.wait()
    seconds = time.perf_counter() - start
    ended.set()
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    cost = Cost(seconds, max(largest, *samples), stopped.is_set() and status != 0)
    print(json.dumps(asdict(cost)))
    if cost.stopped:
        return 0
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_launch(json.loads(sys.argv[1]), sys.argv[2:]))
