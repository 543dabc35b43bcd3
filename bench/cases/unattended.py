"""`auto`, from micrographs and from movies."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from files import read_star
from harness import Bench, case, cost_rows
from program import Job
from results import Row
from scoring import Reference

APOFERRITIN_OPTICS = ("--pixel-size", 1.5, "--voltage", 300, "--cs", 0.001, "--amplitude-contrast", 0.07)


def rejected_names(job: Job) -> list[str]:
    tables = (read_star(path).get("micrographs", {}) for path in job.folder.glob("J*/rejected.star"))
    return [name for table in tables for name in table.get("rlnMicrographName", [])]


def crystal_apoferritin(bench: Bench, out: str) -> Reference:
    drawing = ("--count", 1, "--box", 128, "--pixel-size", 1.5, "--bfactor", 40)
    model = bench.frazil.job(
        "simulate", f"{out}/2w0o", "--model", bench.public("models/2w0o.pdb.gz"), *drawing
    )
    return Reference(model.folder / "truth.mrc")


@case("auto", "twelve real micrographs of apoferritin, given the optics, the diameter and the symmetry")
def apoferritin(bench: Bench) -> Iterator[Row]:
    micrographs = bench.public("apoferritin/micrographs") / "*.mrc"
    flags = ("--micrographs", micrographs, *APOFERRITIN_OPTICS, "--diameter", 130, "--symmetry", "O")
    runs = [bench.frazil.job("auto", f"auto/frazil-{seed}", *flags, "--seed", seed) for seed in bench.seeds]
    reference = crystal_apoferritin(bench, "auto")
    scores = [reference.resolution(job.folder / "map.mrc", search=True) for job in runs]
    yield Row("resolution against 2W0O", "Å", median(scores), at_most=3.9)
    yield Row("the worst seed's", "Å", max(scores))
    yield Row("resolution that it reports", "Å", median(job.result("resolution") for job in runs))
    hands = [
        bench.frazil.job("check-hand", f"auto/hand-{i}", "--map", job.folder) for i, job in enumerate(runs)
    ]
    model = ("--model", bench.public("models/2w0o.pdb.gz"))
    fits = [
        bench.frazil.job("check-hand", f"auto/fit-{i}", "--map", job.folder, *model)
        for i, job in enumerate(runs)
    ]
    agreeing = sum(
        a.result("hand") == b.result("hand") != "undecided" for a, b in zip(hands, fits, strict=True)
    )
    yield Row("runs whose helices show the model's hand", "", agreeing, at_least=len(runs), digits=0)
    rejecting = sum(any("apo_15" in name for name in rejected_names(job)) for job in runs)
    yield Row("runs that reject apo_15", "", rejecting, at_least=len(runs), digits=0)
    yield from cost_rows([job.cost for job in runs], None)


def from_movies(model: str, symmetry: str, count: int, bench: Bench, has_floor: bool = True) -> Iterator[Row]:
    out, job = f"auto-{model}", bench.frazil.job
    atoms = bench.public(f"models/{model}.pdb.gz")
    data = job("simulate", f"{out}/data", "--kind", "movies", "--model", atoms, "--count", count)
    diameter = round(data.result("diameter"))
    sums = job("motion", f"{out}/true-motion", "--movies", data.folder / "true_movies.star", "--known-motion")
    places = ("--particles", data.folder / "truth.star", "--diameter", diameter, "--no-recentre")
    images = job("extract", f"{out}/true-places", "--micrographs", sums.folder, *places)
    posed = images
    if symmetry not in ("C1", "O"):  # GroEL's axis is 1° from z in its file.
        aligning = ("--map", data.folder, "--particles", images.folder, "--symmetry", symmetry)
        posed = job("align-map", f"{out}/true-axes", *aligning)
    ideal = job("reconstruct", f"{out}/true-poses", "--particles", posed.folder, "--symmetry", symmetry)
    flags = ("--movies", data.folder, "--diameter", diameter, "--symmetry", symmetry)
    runs = [job("auto", f"{out}/frazil-{seed}", *flags, "--seed", seed) for seed in bench.seeds]
    reference = Reference(data.folder / "truth.mrc")
    best = reference.resolution(ideal.folder / "map.mrc")
    yield Row("resolution from the truth", "Å", best)
    found = median(reference.resolution(run.folder / "map.mrc", search=True) for run in runs)
    if has_floor:
        yield Row("resolution, within 15% of that", "Å", found, at_most=1.15 * best)
    else:
        yield Row("resolution", "Å", found)
        start = ("--particles", images.folder, "--map", data.folder, "--diameter", diameter)
        helped = job("refine", f"{out}/true-start", *start)
        yield Row(
            "refined from all the truth but the poses", "Å", reference.resolution(helped.folder / "map.mrc")
        )
    share = median(run.result("particles") for run in runs) / images.result("particles")
    yield Row("particles used, of those there are", "%", 100 * share, digits=0)
    yield from cost_rows([run.cost for run in runs], None)


case("auto-2w0o", "8 simulated movies of apoferritin, in O")(partial(from_movies, "2w0o", "O", 8))
case("auto-1mnf", "24 simulated movies of GroEL, in C7")(partial(from_movies, "1mnf", "C7", 24))
case("auto-3sn6", "16 simulated movies of a 140 kDa receptor, in C1: too few particles to align well")(
    partial(from_movies, "3sn6", "C1", 16, has_floor=False)
)


@case("auto-k3", "4 simulated K3 movies of apoferritin, in O, with one seed")
def k3_movies(bench: Bench) -> Iterator[Row]:
    size = ("--count", 4, "--width", 5760, "--height", 4092, "--pixel-size", 0.83)
    atoms = bench.public("models/2w0o.pdb.gz")
    data = bench.frazil.job("simulate", "auto-k3/data", "--kind", "movies", "--model", atoms, *size)
    flags = ("--movies", data.folder, "--diameter", 130, "--symmetry", "O")
    job = bench.frazil.job("auto", "auto-k3/frazil", *flags)
    yield Row("resolution that it reports", "Å", job.result("resolution"))
    yield from cost_rows([job.cost], None)
