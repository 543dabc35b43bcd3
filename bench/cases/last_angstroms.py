"""CTF refinement, the Ewald sphere and polishing, all on apoferritin; and what they make of nothing."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from files import Array, numbers, read_star
from harness import Bench, case, cost_rows
from measure import Cost
from program import Job
from results import Row
from scoring import Reference, share_recovered

OCTAHEDRAL = ("--symmetry", "O", "--padding", 1.3)
SHARP = ("--pixel-size", 1.2, "--box", 160, "--bfactor", 80, "--count", 2000, "--snr", 0.02)
MATRIX = ("rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11")


def simulate(bench: Bench, out: str, seed: int, *flags: str | float) -> Path:
    model = bench.public("models/2w0o.pdb.gz")
    return bench.frazil.job("simulate", f"{out}/data-{seed}", "--model", model, *flags, "--seed", seed).folder


def reconstruct(bench: Bench, out: str, particles: Path, *flags: str) -> Path:
    return bench.frazil.job("reconstruct", out, "--particles", particles, *OCTAHEDRAL, *flags).folder


def refine_ctf(bench: Bench, out: str, data: Path) -> tuple[Job, list[float]]:
    """From the true poses. Also the resolution before, after, and from the true optics."""
    before = reconstruct(bench, f"{out}-before", data / "posed.star")
    job = bench.frazil.job("refine-ctf", out, "--particles", data / "posed.star", "--map", before)
    maps = (
        before,
        reconstruct(bench, f"{out}-after", job.folder),
        reconstruct(bench, f"{out}-true", data / "truth.star"),
    )
    score = Reference(data / "truth.mrc").resolution
    return job, [score(folder / "map.mrc") for folder in maps]


def resolution_rows(scores: list[list[float]]) -> Iterator[Row]:
    before, after, best = np.median(scores, axis=0)
    yield Row("resolution before", "Å", before)
    yield Row("after", "Å", after, at_most=0.98 * before)
    yield Row("from the truth", "Å", best)


def relion_ctf(bench: Bench, out: str, data: Path, maps: Path) -> Cost | None:
    """It takes two runs to fit what `refine-ctf` does in one."""
    if not bench.relion:
        return None
    table = str(data / "posed.star")
    defoci = "--fit_defocus --fit_mode fpfff --fit_beamtilt --odd_aberr_max_n 3 --fit_aberr"
    costs = [
        bench.relion.tool(
            "ctf_refine",
            f"{out}/relion-{i}",
            f"--i {table} --f {maps}/fsc.star --o {out}/relion-{i}/ {flags} --j {bench.relion.cores}",
            [table],
        )
        for i, flags in enumerate((defoci, "--fit_aniso"))
    ]
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


@case("defocus", "400 Å of error in each particle's defocus")
def defocus(bench: Bench) -> Iterator[Row]:
    def defoci(table: Path) -> Array:
        return np.asarray(numbers(read_star(table)["particles"], "rlnDefocusU", "rlnDefocusV").mean(axis=1))

    jobs, scores, errors = [], [], []
    for seed in bench.seeds:
        data = simulate(bench, "defocus", seed, *SHARP, "--defocus-error", 400)
        job, three = refine_ctf(bench, f"defocus/frazil-{seed}", data)
        errors.append(
            np.sqrt(np.mean((defoci(job.folder / "particles.star") - defoci(data / "truth.star")) ** 2))
        )
        jobs.append(job)
        scores.append(three)
    yield Row("RMS error left", "Å", median(errors), at_most=150, digits=0)
    yield from resolution_rows(scores)
    theirs = relion_ctf(bench, "defocus", data, Path(f"defocus/frazil-{seed}-before"))
    yield from cost_rows([job.cost for job in jobs], theirs, bench.floor_against_debian(10))


@case("aberrations", "1 mrad of beam tilt and 1% of anisotropic magnification")
def aberrations(bench: Bench) -> Iterator[Row]:
    scores, errors = [], []
    for seed in bench.seeds:
        data = simulate(bench, "aberrations", seed, *SHARP, "--beam-tilt", 1, "--anisotropy", 1)
        job, three = refine_ctf(bench, f"aberrations/frazil-{seed}", data)
        found, true = (
            numbers(read_star(table)["optics"], "rlnBeamTiltX", "rlnBeamTiltY", *MATRIX)[0]
            - [0, 0, 1, 0, 0, 1]
            for table in (job.folder / "particles.star", data / "truth.star")
        )
        errors.append(
            [
                100 * np.linalg.norm((found - true)[part]) / np.linalg.norm(true[part])
                for part in (slice(2), slice(2, 6))
            ]
        )
        scores.append(three)
    for name, error in zip(("beam tilt", "anisotropy"), np.median(errors, axis=0), strict=True):
        yield Row(f"error of the {name}", "%", error, at_most=10, digits=1)
    yield from resolution_rows(scores)
    if bench.relion:
        theirs = bench.relion.reconstruct("aberrations/relion", str(job.folder / "particles.star"), "O")
        score = Reference(data / "truth.mrc").resolution(theirs.map)
        yield Row("RELION's map from the same values", "Å", score, at_most=1.03 * three[1])


@case("ewald", "the Ewald sphere at 100 kV")
def ewald(bench: Bench) -> Iterator[Row]:
    flags = (
        "--ewald",
        "--voltage",
        100,
        "--pixel-size",
        0.85,
        "--box",
        224,
        "--bfactor",
        30,
        "--count",
        1000,
    )
    scores = []
    for seed in bench.seeds:
        data = simulate(bench, "ewald", seed, *flags, "--min-defocus", 3000, "--max-defocus", 8000)
        signs = ((), ("--ewald", "positive"), ("--ewald", "negative"))
        maps = [
            reconstruct(bench, f"ewald/frazil-{seed}-{i}", data / "truth.star", *sign)
            for i, sign in enumerate(signs)
        ]
        score = Reference(data / "truth.mrc").resolution
        scores.append([score(folder / "map.mrc") for folder in maps])
    flat, right, wrong = np.median(scores, axis=0)
    yield Row("flat", "Å", flat)
    yield Row("the right curvature", "Å", right, at_most=0.98 * flat)
    yield Row("the wrong one", "Å", wrong, at_least=1.02 * flat)


def refine(bench: Bench, out: str, particles: Path, data: Path) -> Path:
    return bench.frazil.job(
        "refine", out, "--particles", particles, "--map", data, *OCTAHEDRAL, "--initial-resolution", 10
    ).folder


def polish(bench: Bench, out: str, seed: int, motion: float) -> tuple[Job, Path, Path]:
    """Also the refinement before it, and the data. Still particles get the ice's true motion."""
    job = bench.frazil.job
    data = simulate(
        bench, out, seed, "--kind", "movies", "--count", 4, "--frames", 24, "--particle-motion", motion
    )
    known = () if motion else ("--known-motion",)
    sums = job("motion", f"{out}/motion-{seed}", "--movies", data / "true_movies.star", *known).folder
    places = ("--particles", data / "truth.star", "--box", 160, "--no-recentre")
    refined = refine(
        bench,
        f"{out}/refine-{seed}",
        job("extract", f"{out}/extract-{seed}", "--micrographs", sums, *places).folder,
        data,
    )
    return (
        job(
            "polish", f"{out}/polish-{seed}", "--particles", refined, "--micrographs", sums, "--map", refined
        ),
        refined,
        data,
    )


@case("polish", "4 movies whose particles each move 3 Å on their own, and the same without that")
def polishing(bench: Bench) -> Iterator[Row]:
    jobs, invented, scores = [], [], []
    for seed in bench.seeds:
        idle, ideal, _ = polish(bench, "polish/still", seed, 0)
        job, before, data = polish(bench, "polish/moving", seed, 3)
        after = refine(bench, f"polish/after-{seed}", job.folder, data)
        score = Reference(data / "truth.mrc").resolution
        scores.append([score(folder / "map.mrc") for folder in (before, after, ideal)])
        invented.append(idle.result("motion"))
        jobs.append(job)
    yield from resolution_rows(scores)
    yield Row("recovered", "%", share_recovered(*np.median(scores, axis=0)), at_least=50, digits=0)
    yield Row("most motion found where there is none", "Å", max(invented), at_most=0)
    theirs = None
    if bench.relion:
        table = f"{before}/particles.star"
        sums = f"polish/moving/motion-{seed}/micrographs.star"
        flags = f"--i {table} --f {before}/fsc.star --corr_mic {sums} --o polish/relion/"
        priors = "--s_vel 0.2 --s_div 5000 --s_acc 2 --combine_frames"
        theirs = bench.relion.tool(
            "motion_refine", "polish/relion", f"{flags} {priors} --j {bench.relion.cores}", [table]
        )
    yield from cost_rows([one.cost for one in jobs], theirs, bench.floor_against_debian(3))


@case("nothing", "data without any of these effects, and pure noise")
def nothing(bench: Bench) -> Iterator[Row]:
    job, changed, claims = bench.frazil.job, 0, []
    for seed in bench.seeds:
        data = simulate(bench, "nothing/clean", seed, *SHARP)
        refined = refine(bench, f"nothing/refine-{seed}", data, data)
        changed += job("refine-ctf", f"nothing/ctf-{seed}", "--particles", refined, "--map", refined).result(
            "ctf_changed"
        )

        noise = simulate(
            bench,
            "nothing/noise",
            seed,
            "--snr",
            0,
            "--bfactor",
            50,
            "--pixel-size",
            3,
            "--box",
            64,
            "--count",
            1500,
        )
        plain, adaptive = (
            job(kind, f"nothing/{kind}-noise-{seed}", "--particles", noise, "--map", noise)
            for kind in ("refine", "refine-nonuniform")
        )
        posed = ("--particles", plain.folder, "--map", plain.folder)
        changed += job("refine-ctf", f"nothing/ctf-noise-{seed}", *posed).result("ctf_changed")
        local = job("refine-local", f"nothing/local-noise-{seed}", *posed, "--mask", plain.folder)
        claims.append(
            [one.result("resolution") for one in (plain, adaptive, local)] + [adaptive.result("local_median")]
        )
    yield Row("runs of refine-ctf that changed anything", "", changed, at_most=0, digits=0)
    plain_claim, *others = np.min(claims, axis=0)
    yield Row("the boldest claim on noise: refine", "Å", plain_claim, digits=1)
    # Two shells past the starting map's 30 Å, as for `refine`.
    least = 1 / (1 / 30 + 2 / (64 * 3))
    for name, claim in zip(("refine-nonuniform", "refine-local", "local resolution"), others, strict=True):
        yield Row(name, "Å", claim, at_least=least, digits=1)
