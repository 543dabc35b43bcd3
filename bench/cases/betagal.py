"""Real particles: the 1,124 of β-galactosidase that RELION's tutorial kept."""

import shutil
from collections.abc import Iterator
from statistics import median

from files import copy_for_relion, read_map, write_star
from harness import Bench, CannotRunError, case, cost_rows
from program import Job
from relion import LongRun
from results import Row
from scoring import Reference, fsc, share_of_poses_within

POSED, UNPOSED, START = "betagal/posed.star", "betagal/unposed.star", "betagal/reference.mrc"
LOW_PASS = 40


def prepare(bench: Bench) -> None:
    """Gives both programs the same files."""
    blocks = copy_for_relion(bench.public(POSED), bench.work, "betagal")
    particles = blocks["particles"]
    blocks["particles"] = {k: v for k, v in particles.items() if not k.startswith(("rlnAngle", "rlnOrigin"))}
    write_star(bench.work / UNPOSED, blocks)
    shutil.copyfile(bench.public(START), bench.work / START)


def run_refine(bench: Bench, out: str, seed: int, threads: int | None = None) -> Job:
    flags = ("--particles", UNPOSED, "--map", START, "--symmetry", "D2", "--initial-resolution", LOW_PASS)
    return bench.frazil.job("refine", out, *flags, "--seed", seed, threads=threads)


@case("reconstruct", "β-galactosidase from the tutorial's poses, D2")
def reconstruct(bench: Bench) -> Iterator[Row]:
    prepare(bench)
    ours = bench.frazil.job("reconstruct", "reconstruct/frazil", "--particles", POSED, "--symmetry", "D2")
    theirs = bench.relion.reconstruct("reconstruct/relion", POSED, "D2") if bench.relion else None
    score = Reference(bench.work / START).resolution
    yield Row(
        "resolution", "Å", score(ours.folder / "map.mrc"), score(theirs.map) if theirs else None, at_most=7.8
    )
    yield from cost_rows([ours.cost], theirs.cost if theirs else None)


@case("refine", f"β-galactosidase without poses, from {LOW_PASS} Å, D2")
def refine(bench: Bench) -> Iterator[Row]:
    prepare(bench)
    ours = [run_refine(bench, f"refine/frazil-{seed}", seed) for seed in bench.seeds]
    costs, run, reached = [job.cost for job in ours], None, ""
    if bench.relion:
        limit = bench.peer_limit(costs)
        run = bench.relion.refine(
            "refine/relion", UNPOSED, START, symmetry="D2", diameter=200, low_pass=LOW_PASS, limit=limit
        )
        reached = LongRun(run.map.parent, run.cost).reached
    theirs = run if run and not run.cost.stopped else None

    score = Reference(bench.work / START).resolution
    resolution = median(score(job.folder / "map.mrc") for job in ours)
    yield Row("resolution", "Å", resolution, score(theirs.map) if theirs else None, at_most=7.7)
    share = median(
        share_of_poses_within(10, job.folder / "particles.star", bench.work / POSED, "D2") for job in ours
    )
    their_share = (
        100 * share_of_poses_within(10, theirs.particles, bench.work / POSED, "D2") if theirs else None
    )
    yield Row("poses within 10° of the tutorial's", "%", 100 * share, their_share, at_least=89, digits=1)
    yield from cost_rows(costs, run.cost if run else None, bench.speed_floor, reached)


@case("interchange", "RELION reconstructs the particles that Frazil refined")
def interchange(bench: Bench) -> Iterator[Row]:
    if not bench.relion:
        raise CannotRunError("it needs RELION")
    prepare(bench)
    ours = run_refine(bench, "interchange/frazil", 1)
    theirs = bench.relion.reconstruct("interchange/relion", "interchange/frazil/particles.star", "D2")
    reference = Reference(bench.work / START)
    curve = fsc(*(read_map(path).values * reference.mask for path in (ours.folder / "map.mrc", theirs.map)))
    last = int(reference.map.box * reference.map.pixel_size / reference.resolution(ours.folder / "map.mrc"))
    yield Row(
        "lowest masked FSC out to the resolution",
        "",
        float(curve[1 : last + 1].min()),
        at_least=0.99,
        digits=4,
    )


@case("threads", "the β-galactosidase refinement on one thread and on two")
def threads(bench: Bench) -> Iterator[Row]:
    if bench.frazil.threads < 2:
        raise CannotRunError("it needs two cores")
    prepare(bench)
    # In turn, and three times over, since runs this short feel whatever else the host is doing.
    pairs = [
        [run_refine(bench, f"threads/{count}", seed, count).cost.seconds for count in (1, 2)]
        for seed in [*bench.seeds] * 3
    ]
    one, two = (median(times) for times in zip(*pairs, strict=True))
    yield Row("one thread", "s", one)
    yield Row("two threads", "s", two)
    yield Row("times as fast", "", one / two, at_least=1.8)
