"""What a case works with.

To add one, write a function in a module under cases/, which is found by itself:

    @case("blur", "Blurring a map")
    def blur(bench: Bench) -> Iterator[Row]:
        job = bench.frazil.job("blur-map", "blur/frazil", "--map", bench.public("betagal/reference.mrc"))
        yield Row("wall time", "s", job.cost.seconds, at_most=1)
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import Cost
from program import Frazil
from relion import ACCELERATED_NOTE, Relion
from results import Row

SPEED_FLOOR = 80  # times as fast as Debian's RELION


class CannotRunError(Exception):
    """The case needs something that this machine lacks, and is skipped."""


@dataclass(frozen=True)
class Bench:
    frazil: Frazil
    relion: Relion | None
    slow_peers: bool
    data: Path | None
    work: Path
    seeds: range
    trials: range  # the seeds of the cases that count successes
    stop_peer_at: float | None
    kernels: Path = Path(__file__).resolve().parents[1] / "build/release/frazil_kernels"

    def public(self, name: str) -> Path:
        if self.data is None or not (self.data / name).exists():
            raise CannotRunError(f"it needs {name} in the folder that FRAZIL_DATA names")
        return self.data / name

    @property
    def speed_floor(self) -> float | None:
        return self.floor_against_debian(SPEED_FLOOR)

    def floor_against_debian(self, times: float) -> float | None:
        return times if self.relion and self.relion.is_debians else None

    def peer_limit(self, ours: Sequence[Cost]) -> float | None:
        """The seconds after which a slow job of RELION's is stopped."""
        return self.stop_peer_at * median(cost.seconds for cost in ours) if self.stop_peer_at else None


Measurements = Callable[[Bench], Iterator[Row]]


@dataclass(frozen=True)
class Case:
    title: str
    run: Measurements


CASES: dict[str, Case] = {}


def case(name: str, title: str) -> Callable[[Measurements], Measurements]:
    def register(run: Measurements) -> Measurements:
        CASES[name] = Case(title, run)
        return run

    return register


def cost_rows(
    ours: Sequence[Cost], theirs: Cost | None, speed_floor: float | None = None, reached: str = ""
) -> Iterator[Row]:
    """The median time and the highest memory of Frazil's runs, beside RELION's.

    `reached` says how far RELION had come, in case it was stopped.
    """
    seconds = median(cost.seconds for cost in ours)
    stop = f"RELION was stopped {reached}, so its time and the ratio are lower bounds."
    note = stop if theirs and theirs.stopped else ""
    yield Row("wall time", "s", seconds, theirs.seconds if theirs else None, note=note)
    peak = max(cost.peak_bytes for cost in ours)
    yield Row("peak memory", "MB", peak / 1e6, theirs.peak_bytes / 1e6 if theirs else None, digits=0)
    if theirs:
        yield Row(
            "times as fast as RELION",
            "",
            theirs.seconds / seconds,
            at_least=speed_floor,
            digits=1,
            note=ACCELERATED_NOTE,
            lower_bound=theirs.stopped,
        )
