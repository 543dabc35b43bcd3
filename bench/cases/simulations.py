"""Refinement where the truth is known."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from files import read_map
from harness import Bench, case, cost_rows
from results import Row
from scoring import Reference, share_of_poses_within

LOW_PASS = 30


def refine_standard(model: str, asymmetric: bool, bench: Bench) -> Iterator[Row]:
    data = bench.frazil.job("simulate", f"{model}/data", "--model", bench.public(f"models/{model}.pdb.gz"))
    particles, truth, start = (
        f"{model}/data/{name}" for name in ("particles.star", "truth.star", "truth.mrc")
    )
    ideal = bench.frazil.job("reconstruct", f"{model}/true-poses", "--particles", truth)
    flags = ("--particles", particles, "--map", start, "--initial-resolution", LOW_PASS)
    ours = [
        bench.frazil.job("refine", f"{model}/frazil-{seed}", *flags, "--seed", seed) for seed in bench.seeds
    ]
    theirs = None
    if bench.relion and bench.slow_peers:
        diameter = round(1.1 * data.result("diameter"))
        theirs = bench.relion.refine(
            f"{model}/relion", particles, start, symmetry="C1", diameter=diameter, low_pass=LOW_PASS
        )

    score = Reference(bench.work / start).resolution
    best = score(ideal.folder / "map.mrc")
    yield Row("resolution from the true poses", "Å", best)
    resolution = median(score(job.folder / "map.mrc") for job in ours)
    yield Row(
        "resolution, within 10% of that",
        "Å",
        resolution,
        score(theirs.map) if theirs else None,
        at_most=1.1 * best,
    )
    if asymmetric:  # Otherwise several poses are equally right.
        share = partial(share_of_poses_within, 10, truth=bench.work / truth, symmetry="C1")
        our_share = median(share(job.folder / "particles.star") for job in ours)
        their_share = 100 * share(theirs.particles) if theirs else None
        yield Row("poses within 10° of the truth", "%", 100 * our_share, their_share, digits=1)
    yield from cost_rows([job.cost for job in ours], theirs.cost if theirs else None)


case("2w0o", "a standard simulation of apoferritin, in C1")(partial(refine_standard, "2w0o", False))
case("3sn6", "a standard simulation of a receptor with its G protein")(partial(refine_standard, "3sn6", True))
case("1mnf", "a standard simulation of GroEL, in C1")(partial(refine_standard, "1mnf", False))


@case("noise", f"pure noise, refined from a detailed map low-passed to {LOW_PASS} Å")
def noise(bench: Bench) -> Iterator[Row]:
    data = bench.frazil.job("simulate", "noise/data", "--snr", 0, "--bfactor", 50, "--pixel-size", 3)
    flags = ("--particles", data.folder, "--map", data.folder, "--initial-resolution", LOW_PASS)
    runs = [
        bench.frazil.job("refine", f"noise/frazil-{seed}", *flags, "--seed", seed) for seed in bench.seeds
    ]
    claimed = min(job.result("resolution") for job in runs)
    start = read_map(data.folder / "truth.mrc")
    extent = start.box * start.pixel_size
    yield Row("the boldest seed claims", "Å", claimed, digits=1)
    yield Row("shells beyond the low-pass", "", extent / claimed - extent / LOW_PASS, at_most=2, digits=1)
