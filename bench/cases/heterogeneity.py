"""3D classes, variability and flexing of the receptor, from its true poses and from those of `refine`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from cases.disorder import receptor
from files import Array, numbers, read_star
from harness import Bench, case, cost_rows
from program import Job
from results import Row
from scoring import Reference, share_recovered

CLASSIFY_FLAGS = """--skip_align --iter 25 --tau2_fudge 4 --ctf --ctf_corrected_ref --flatten_solvent
    --zero_mask --norm --scale --ini_high 20 --particle_diameter 170 --preread_images --pool 30 --pad 2
    --random_seed 1 --K 2"""


@dataclass(frozen=True)
class Start:
    data: Path
    particles: Path
    out: str
    seed: int

    def run(self, bench: Bench, kind: str, *flags: str | float | Path) -> Job:
        return bench.frazil.job(
            kind, f"{self.out}-{kind}", "--particles", self.particles, *flags, "--seed", self.seed
        )

    def truth(self, label: str) -> Array:
        table = self.data / "domain_truth.star"
        return column(table if table.exists() else self.data / "truth.star", label)


def column(table: Path, label: str) -> Array:
    return numbers(read_star(table)["particles"], label)[:, 0]


def starts(bench: Bench, out: str, *flags: str) -> Iterator[tuple[str, list[Start]]]:
    data = {seed: receptor(bench, out, seed, *flags).folder for seed in bench.seeds}
    yield (
        "true poses",
        [Start(one, one / "truth.star", f"{out}/true-{seed}", seed) for seed, one in data.items()],
    )
    refined = []
    for seed, one in data.items():
        job = bench.frazil.job(
            "refine", f"{out}/refine-{seed}", "--particles", one, "--map", one, "--seed", seed
        )
        refined.append(Start(one, job.folder / "particles.star", f"{out}/refined-{seed}", seed))
    yield "refine's poses", refined


def correlation(first: Array, second: Array) -> float:
    return float(abs(np.corrcoef(first, second)[0, 1])) if np.ptp(first) > 0 else 0.0


def percent_right(job: Job, state: Array) -> float:
    share = float(np.mean((column(job.folder / "particles.star", "rlnClassNumber") == 2) == (state > 0)))
    return 100 * max(share, 1 - share)


def follows_angle(job: Job, start: Start) -> float:
    return correlation(column(job.folder / "particles.star", "frazilLatent1"), start.truth("frazilTrueSwing"))


def over(runs: list[Start], measure: Callable[[Start], float]) -> float:
    return median(map(measure, runs))


@case("two-states", "a third of the receptor in two states 20° apart")
def two_states(bench: Bench) -> Iterator[Row]:
    timed: list[tuple[Start, Job]] = []
    for name, runs in starts(bench, "two-states", "--swing", "10", "--states", "2"):
        timed = [(start, start.run(bench, "classify-3d", "--classes", 2)) for start in runs]
        right = median(percent_right(job, start.truth("frazilTrueSwing")) for start, job in timed)
        yield Row(f"{name}: classify-3d assigns rightly", "%", right, at_least=90, digits=1)
        found = over(runs, lambda start: follows_angle(start.run(bench, "variability"), start))
        yield Row(f"{name}: variability correlates", "", found, at_least=0.8)
    ours, theirs = [job.cost for _, job in timed], None
    if bench.relion:
        start, out = timed[-1][0], "two-states/relion"
        flags = f"--i {start.particles} --ref {start.particles.parent}/map.mrc --o {out}/run"
        flags += f" --j {bench.relion.cores}"
        theirs = bench.relion.tool(
            "refine", out, f"{flags} {CLASSIFY_FLAGS}", [str(start.particles)], limit=bench.peer_limit(ours)
        )
    for row in cost_rows(ours, theirs, bench.floor_against_debian(20), "before its end"):
        yield row.named("classify-3d")


@case("subunit", "50 kDa of the receptor that half the particles lack")
def subunit(bench: Bench) -> Iterator[Row]:
    def right(start: Start) -> float:
        job = start.run(bench, "classify-3d", "--classes", 2, "--mask", start.data / "domain_mask.mrc")
        return percent_right(job, start.truth("frazilTrueOccupancy"))

    for name, runs in starts(bench, "subunit", "--occupancy", "0.5"):
        yield Row(f"{name}: classify-3d assigns rightly", "%", over(runs, right), at_least=90, digits=1)


@case("hinge", "a third of the receptor on a hinge of ±15°")
def hinge(bench: Bench) -> Iterator[Row]:
    for name, runs in starts(bench, "hinge", "--swing", "8.66"):
        found = over(runs, lambda start: follows_angle(start.run(bench, "variability"), start))
        yield Row(f"{name}: variability correlates", "", found, at_least=0.85)
        scores, costs = [], []
        for start in runs:
            flex = start.run(bench, "flex")
            ideal = bench.frazil.job(
                "reconstruct", f"{start.out}-ideal", "--particles", start.data / "domain_truth.star"
            )
            score = Reference(start.data / "domain.mrc").resolution
            maps = [job.folder / "map.mrc" for job in (start.run(bench, "reconstruct"), flex, ideal)]
            scores.append([*map(score, maps), flex.result("fitted_resolution"), follows_angle(flex, start)])
            costs.append(flex.cost)
        before, after, best, band, follows = np.median(scores, axis=0)
        yield Row(f"{name}: flex correlates", "", follows, at_least=0.85)
        yield Row(f"{name}: the domain, from its own true poses", "Å", best)
        yield Row(f"{name}: with the motion left in", "Å", before)
        yield Row(f"{name}: after flex, beyond its band", "Å", after, at_most=band)
        # What was lost within the band does not count.
        yield Row(
            f"{name}: recovered", "%", share_recovered(min(before, band), after, best), at_least=50, digits=0
        )
        for row in cost_rows(costs, None):
            yield row.named(f"{name}: flex")


def most_followed(start: Start, found: list[Array]) -> float:
    return max(
        correlation(one, start.truth(label)) for one in found for label in ("frazilTrueScale", "rlnDefocusU")
    )


@case("one-state", "a rigid receptor, whose contrast and defocus vary")
def one_state(bench: Bench) -> Iterator[Row]:
    for name, runs in starts(bench, "one-state"):
        worst, gains = [], []
        for start in runs:
            classes = column(start.run(bench, "classify-3d").folder / "particles.star", "rlnClassNumber")
            found = [(classes == number).astype(float) for number in np.unique(classes)]
            table = start.run(bench, "variability").folder / "particles.star"
            found += [column(table, f"frazilLatent{j}") for j in (1, 2, 3)]
            flex = start.run(bench, "flex")
            found += [column(flex.folder / "particles.star", f"frazilLatent{j}") for j in (1, 2)]
            worst.append(most_followed(start, found))
            gains.append(flex.result("gain"))
        # Chance alone gives about 0.04, as the highest of 18.
        yield Row(f"{name}: highest correlation with either", "", max(worst), at_most=0.1)
        yield Row(f"{name}: highest gain that flex claims", "%", max(gains), at_most=0)
