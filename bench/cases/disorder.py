"""Non-uniform and local refinement, and local resolution."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from cases.betagal import START, UNPOSED, prepare
from cases.unattended import APOFERRITIN_OPTICS, crystal_apoferritin
from files import Map, read_map, write_map
from harness import Bench, case, cost_rows
from measure import Cost
from program import Job
from results import Row
from scoring import Reference, band_pass, share_recovered

REFINEMENTS = ("refine", "refine-nonuniform")
LOCAL_FLAGS = """--auto_refine --split_random_halves --ctf --ctf_corrected_ref --zero_mask --flatten_solvent
    --norm --scale --oversampling 1 --offset_range 3 --offset_step 2 --healpix_order 4 --ini_high 12
    --auto_local_healpix_order 4 --pad 2 --low_resol_join_halves 40 --preread_images --pool 30
    --dont_combine_weights_via_disc --random_seed 1 --j 1"""
ONE_PASS_FLAGS = """--skip_align --iter 1 --ctf --ctf_corrected_ref --flatten_solvent --zero_mask
    --preread_images --pad 2"""


def sum_of_halves(job: Job) -> Path:
    """It shows what the poses alone have gained, without any filter."""
    first, second = (read_map(job.folder / f"half_{half}.mrc") for half in "ab")
    return write_map(job.folder / "sum.mrc", Map(first.values + second.values, first.pixel_size))


def receptor(bench: Bench, out: str, seed: int, *flags: str) -> Job:
    model = ("--model", bench.public("models/3sn6.pdb.gz"), "--box", 112)
    return bench.frazil.job("simulate", f"{out}/data-{seed}", *model, *flags, "--seed", seed)


def both_refinements(bench: Bench, out: str, seed: int, *flags: str | float | Path) -> list[Job]:
    return [bench.frazil.job(kind, f"{out}/{kind}-{seed}", *flags, "--seed", seed) for kind in REFINEMENTS]


def time_row(name: str, runs: list[list[Job]]) -> Row:
    ratio = median(ours.cost.seconds / plain.cost.seconds for plain, ours in runs)
    return Row(f"{name}: time over refine's", "", ratio, at_most=1.5)


@case("micelle", "a receptor in a disordered micelle")
def micelle(bench: Bench) -> Iterator[Row]:
    runs, scores = [], []
    for seed in bench.seeds:
        data = receptor(bench, "micelle", seed, "--micelle").folder
        ideal = bench.frazil.job(
            "reconstruct", f"micelle/true-poses-{seed}", "--particles", data / "truth.star"
        )
        runs.append(both_refinements(bench, "micelle", seed, "--particles", data, "--map", data))
        maps = [job.folder / "map.mrc" for job in (ideal, *runs[-1])] + [
            sum_of_halves(job) for job in runs[-1]
        ]
        scores.append(list(map(Reference(data / "truth.mrc").resolution, maps)))
    best, plain, ours, plain_sum, our_sum = np.median(scores, axis=0)
    yield Row("resolution from the true poses", "Å", best)
    yield Row("refine, at least 15% short of that", "Å", plain, at_least=1.15 * best)
    yield Row("refine-nonuniform", "Å", ours)
    yield Row("gap closed", "%", share_recovered(plain, ours, best), at_least=33.3, digits=0)
    yield Row("its unfiltered half maps", "Å", our_sum)
    yield Row("gap closed by those", "%", share_recovered(plain_sum, our_sum, best), at_least=33.3, digits=0)
    yield time_row("micelle", runs)


def no_worse(name: str, reference: Reference, runs: list[list[Job]], search: bool = False) -> Iterator[Row]:
    scores = [[reference.resolution(job.folder / "map.mrc", search) for job in pair] for pair in runs]
    plain, ours = np.median(scores, axis=0)
    yield Row(f"{name}: refine", "Å", plain)
    yield Row(f"{name}: refine-nonuniform", "Å", ours, at_most=1.02 * plain)
    yield time_row(name, runs)


@case("rigid", "refine-nonuniform where nothing is disordered")
def rigid(bench: Bench) -> Iterator[Row]:
    data = receptor(bench, "rigid", 1).folder
    runs = [
        both_refinements(bench, "rigid/3sn6", seed, "--particles", data, "--map", data)
        for seed in bench.seeds
    ]
    yield from no_worse("3SN6", Reference(data / "truth.mrc"), runs)

    prepare(bench)
    flags = ("--particles", UNPOSED, "--map", START, "--symmetry", "D2", "--initial-resolution", 40)
    runs = [both_refinements(bench, "rigid/betagal", seed, *flags) for seed in bench.seeds]
    yield from no_worse("β-galactosidase", Reference(bench.work / START), runs)

    known = ("--diameter", 130, "--symmetry", "O")
    micrographs = bench.public("apoferritin/micrographs") / "*.mrc"
    found = bench.frazil.job("auto", "rigid/auto", "--micrographs", micrographs, *APOFERRITIN_OPTICS, *known)
    start = ("--particles", found.folder, "--map", found.folder, "--initial-resolution", 15, "--padding", 1.3)
    runs = [both_refinements(bench, "rigid/apoferritin", seed, *start, *known) for seed in bench.seeds]
    yield from no_worse("apoferritin", crystal_apoferritin(bench, "rigid"), runs, search=True)


def relion_locally(bench: Bench, data: Path, subtracted: list[Job], refined: list[Job]) -> Iterator[Row]:
    """The times, on the last seed's data."""
    theirs: list[Cost | None] = [] if bench.relion else [None, None]
    if bench.relion:
        posed, start, keep = (str(data / name) for name in ("truth.star", "truth.mrc", "domain_mask.mrc"))
        common = f"--ref {start} --particle_diameter 200"
        # It subtracts only what one of its own jobs has made.
        bench.relion.tool(
            "refine",
            "swing/relion-map",
            f"--i {posed} --o swing/relion-map/run {common} {ONE_PASS_FLAGS}",
            [posed],
        )
        flags = f"--i swing/relion-map/run_it001_optimiser.star --mask {keep} --o swing/relion-subtract/"
        theirs.append(
            bench.relion.tool(
                "particle_subtract", "swing/relion-subtract", flags, [posed], bench.relion.cores
            )
        )
        rest = str(subtracted[-1].folder / "particles.star")
        flags = f"--i {rest} --o swing/relion-local/run {common} --solvent_mask {keep} {LOCAL_FLAGS}"
        limit = bench.peer_limit([job.cost for job in refined])
        theirs.append(bench.relion.tool("refine", "swing/relion-local", flags, [rest], 3, limit))
    for name, jobs, cost, floor in (
        ("subtract", subtracted, theirs[0], 3),
        ("refine-local", refined, theirs[1], 10),
    ):
        for row in cost_rows(
            [job.cost for job in jobs], cost, bench.floor_against_debian(floor), "before its end"
        ):
            yield row.named(name)


@case("swing", "160 kDa of GroEL that swings by 8°, from the true poses of the rest")
def swing(bench: Bench) -> Iterator[Row]:
    job, scores, subtracted, refined = bench.frazil.job, [], [], []
    specimen = (
        "--model",
        bench.public("models/1mnf.pdb.gz"),
        "--swing",
        8,
        "--domain-share",
        0.2,
        "--box",
        128,
    )
    for seed in bench.seeds:
        data = job("simulate", f"swing/data-{seed}", *specimen, "--seed", seed).folder
        ideal = job("reconstruct", f"swing/true-poses-{seed}", "--particles", data / "domain_truth.star")
        whole = job("reconstruct", f"swing/whole-{seed}", "--particles", data / "truth.star")
        flags = ("--map", whole.folder, "--seed", seed, "--particles")
        subtracted.append(
            job(
                "subtract",
                f"swing/subtract-{seed}",
                *flags,
                data / "truth.star",
                "--mask",
                data / "rest_mask.mrc",
            )
        )
        refined.append(
            job(
                "refine-local",
                f"swing/local-{seed}",
                *flags,
                subtracted[-1].folder,
                "--mask",
                data / "domain_mask.mrc",
            )
        )
        score = Reference(data / "domain.mrc").resolution
        scores.append([score(one.folder / "map.mrc") for one in (whole, refined[-1], ideal)])
    before, after, best = np.median(scores, axis=0)
    yield Row("the domain, from its true poses", "Å", best)
    yield Row("from the poses of the rest", "Å", before)
    yield Row("after subtract and refine-local", "Å", after)
    yield Row("recovered", "%", share_recovered(before, after, best), at_least=75, digits=0)
    yield Row("swing that it reports", "°", median(one.result("rotation") for one in refined), digits=1)
    yield from relion_locally(bench, data, subtracted, refined)


@case("local-resolution", "GroEL in three slabs, low-passed to 3, 5 and 8 Å, with white noise")
def local_resolution(bench: Bench) -> Iterator[Row]:
    resolutions, pixel_size = (3, 5, 8), 1.2
    drawing = ("--count", 1, "--box", 200, "--pixel-size", pixel_size, "--bfactor", 30)
    drawn = bench.frazil.job(
        "simulate", "slabs/model", "--model", bench.public("models/1mnf.pdb.gz"), *drawing
    )
    truth = read_map(drawn.folder / "truth.mrc")
    smooth = band_pass(truth, 10)
    inside = smooth > 0.3 * smooth.max()
    z = np.broadcast_to(np.arange(truth.box)[:, None, None] * pixel_size, inside.shape)
    edges = np.quantile(z[inside], [1 / 3, 2 / 3])
    slab = np.digitize(z, edges)
    signal = np.choose(slab, [band_pass(truth, resolution, order=64) for resolution in resolutions])
    core = inside & (np.abs(z - edges[0]) > 12) & (np.abs(z - edges[1]) > 12)
    found, costs = [], []
    for seed in bench.seeds:
        noise = np.random.default_rng(seed).normal(0, signal[inside].std(), (2, *signal.shape))
        a, b = (
            write_map(bench.work / f"slabs/half-{i}.mrc", Map(signal + noise[i], pixel_size)) for i in (0, 1)
        )
        job = bench.frazil.job("local-resolution", f"slabs/frazil-{seed}", "--half-a", a, "--half-b", b)
        local = read_map(job.folder / "local_resolution.mrc").values
        found.append([np.median(local[core & (slab == i)]) for i in range(3)])
        costs.append(job.cost)
    for wanted, value in zip(resolutions, np.median(found, axis=0), strict=True):
        yield Row(f"at {wanted} Å", "Å", value, at_least=0.85 * wanted, at_most=1.15 * wanted)
    yield from cost_rows(costs, None)
