"""Finding particles on micrographs."""

import json
from collections.abc import Iterator

from harness import Bench, case
from marks import match, read_marks, read_places
from program import Job
from results import Row

# The diameter as a user would give it, within 4% of the longest side in Å, and the symmetry.
MODELS = {"2w0o": (130, "O"), "3sn6": (160, "C1"), "1mnf": (185, "D7")}
CROWDING = {"sparse": 30, "crowded": 2000}  # particles an image, as far as they fit
PIXEL = 3
APOFERRITIN_OPTICS: tuple[str | float, ...] = ("--pixel-size", 1.5, "--voltage", 300, "--cs", 0.001)


def simulate(bench: Bench, out: str, model: str, *flags: str | float) -> Job:
    file = bench.public(f"models/{model}.pdb.gz")
    return bench.frazil.job("simulate", out, "--kind", "micrographs", "--model", file, *flags)


def cpu_seconds(job: Job) -> float:
    return float(json.loads((job.folder / "job.json").read_text())["cpu_seconds"])


@case("pick", "Picking the real apoferritin micrographs")
def real(bench: Bench) -> Iterator[Row]:
    marks = read_marks(bench.public("apoferritin/picks"))
    files = bench.public("apoferritin/micrographs") / "*.mrc"
    imported = bench.frazil.job("import", "pick/import", "--micrographs", files, *APOFERRITIN_OPTICS)
    blobs = bench.frazil.job("pick", "pick/blobs", "--micrographs", imported.folder, "--diameter", 130)
    found = match(read_places(blobs.folder / "picks.star"), marks, 30 / 1.5)
    yield Row("marks found within 30 Å", "%", 100 * found.recall, at_least=85, digits=1)
    yield Row("picks a mark", "", found.picks_per_mark, at_most=1.5)
    unaided = bench.frazil.job("pick", "pick/unaided", "--micrographs", imported.folder)
    yield Row("estimated diameter", "Å", unaided.result("diameter"), digits=0)


@case("pick-models", "Picking simulated micrographs, half of them contaminated")
def models(bench: Bench) -> Iterator[Row]:
    size: tuple[str | float, ...] = ("--count", 4, "--pixel-size", PIXEL, "--width", 1024, "--height", 1024)
    for model, (diameter, symmetry) in MODELS.items():
        for crowding, count in CROWDING.items():
            name, out = f"{model}, {crowding}", f"pick-models/{model}-{crowding}"
            scene = ("--contamination", 0.5, "--particles-per-image", count, "--seed", 11)
            made = simulate(bench, f"{out}/made", model, *size, *scene).folder
            given = ("--micrographs", made / "true_micrographs.star")
            marks = read_places(made / "truth.star")
            for way, flags in ("blobs", ()), ("map", ("--map", made / "truth.mrc", "--symmetry", symmetry)):
                job = bench.frazil.job("pick", f"{out}/{way}", *given, "--diameter", diameter, *flags)
                found = match(read_places(job.folder / "picks.star"), marks, diameter / 4 / PIXEL)
                yield Row(f"{name}, {way}: recall", "%", 100 * found.recall, digits=0)
                yield Row(f"{name}, {way}: precision", "%", 100 * found.precision, digits=0)
            unaided = bench.frazil.job("pick", f"{out}/unaided", *given)
            yield Row(f"{name}: diameter of {diameter} Å", "Å", unaided.result("diameter"), digits=0)


@case("pick-speed", "Picking a micrograph of 5,760 by 4,092 pixels")
def speed(bench: Bench) -> Iterator[Row]:
    size: tuple[str | float, ...] = ("--count", 1, "--pixel-size", 1.06, "--width", 5760, "--height", 4092)
    for model, (diameter, symmetry) in MODELS.items():
        made = simulate(bench, "pick-speed/made", model, *size, "--contamination", 1).folder
        given = ("--micrographs", made, "--diameter", diameter)
        blobs = bench.frazil.job("pick", "pick-speed/blobs", *given, threads=1)
        yield Row(f"{model}, blobs: CPU time of the whole job", "s", cpu_seconds(blobs), at_most=1)
        reference = ("--map", made / "truth.mrc", "--symmetry", symmetry)
        mapped = bench.frazil.job("pick", "pick-speed/map", *given, *reference, threads=1)
        yield Row(f"{model}, map: the same", "s", cpu_seconds(mapped))
