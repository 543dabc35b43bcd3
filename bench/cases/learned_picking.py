"""A picker that learns, against blobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cases.picking import APOFERRITIN_OPTICS, MODELS, PIXEL, cpu_seconds, simulate
from harness import Bench, case
from marks import Places, average_precision, match, read_marks, read_places, write_places
from program import Job
from results import Row

TAUGHT = ("apo_01", "apo_02", "apo_03", "apo_04", "apo_05")


@dataclass(frozen=True)
class Unseen:
    """Micrographs that the picker is not trained on, and the truth about them."""

    bench: Bench
    out: str
    micrographs: Path
    marks: Places
    diameter: float
    reach: float  # pixels

    def pick(self, name: str, *flags: str | float | Path) -> Path:
        job = self.bench.frazil.job("pick", f"{self.out}/{name}", "--micrographs", self.micrographs, *flags)
        return job.folder / "picks.star"

    def compare(self, picker: Job, name: str, *flags: str | float) -> Row:
        ours, blobs = (
            average_precision(self.pick(*way, *flags), self.marks, self.reach)
            for way in (("learned", "--picker", picker.folder), ("blobs", "--diameter", self.diameter))
        )
        note = f"Blobs have {100 * blobs:.1f}%."
        return Row(f"average precision, {name}", "%", 100 * ours, at_least=100 * blobs, digits=1, note=note)

    def rows(self, picker: Job) -> Iterator[Row]:
        yield self.compare(picker, "all peaks", "--threshold", 0, "--margin", 0)
        yield self.compare(picker, "defaults")
        picks = read_places(self.bench.work / self.out / "learned/picks.star")
        found = match(picks, self.marks, self.reach)
        yield Row("recall", "%", 100 * found.recall, digits=1)
        yield Row("precision", "%", 100 * found.precision, digits=1)
        yield Row(f"diameter of {self.diameter} Å", "Å", picker.result("diameter"), digits=0)
        yield Row("wall time of training", "s", picker.cost.seconds, at_most=120, digits=1)
        yield Row("CPU time of training", "s", cpu_seconds(picker), digits=1)


def train(bench: Bench, out: str, micrographs: Job, labels: Places) -> Job:
    picks = write_places(bench.work / out / "labels.star", labels)
    return bench.frazil.job(
        "train-picker", f"{out}/picker", "--micrographs", micrographs.folder, "--picks", picks
    )


@case("train-picker", "A picker trained on five real apoferritin micrographs, on the other six")
def real(bench: Bench) -> Iterator[Row]:
    marks = read_marks(bench.public("apoferritin/picks"))
    labels = {name: marks.pop(name) for name in TAUGHT}

    def imported(out: str, names: Places) -> Job:
        files = [bench.public(f"apoferritin/micrographs/{name}.mrc") for name in sorted(names)]
        flags = [word for file in files for word in ("--micrographs", str(file))]
        return bench.frazil.job("import", f"train-picker/{out}", *flags, *APOFERRITIN_OPTICS)

    picker = train(bench, "train-picker", imported("five", labels), labels)
    yield from Unseen(bench, "train-picker", imported("six", marks).folder, marks, 130, 30 / 1.5).rows(picker)


@case(
    "train-picker-models", "Pickers trained on a third of the particles of simulated micrographs, on others"
)
def models(bench: Bench) -> Iterator[Row]:
    scene = ("--count", 4, "--width", 1024, "--height", 1024, "--contamination", 0.5)
    for model, dose in ("3sn6", 50), ("3sn6", 12), ("1mnf", 50):
        out, diameter = f"train-picker-models/{model}-{dose}", MODELS[model][0]
        # The second set has smaller pixels than the picker has seen.
        taught, other = (
            simulate(
                bench,
                f"{out}/made-{seed}",
                model,
                *scene,
                "--dose",
                dose,
                "--pixel-size",
                pixel,
                "--seed",
                seed,
            )
            for seed, pixel in ((41, PIXEL), (42, 2.4))
        )
        random, truth = np.random.default_rng(1), read_places(taught.folder / "truth.star")
        labels = {name: places[random.random(len(places)) < 1 / 3] for name, places in truth.items()}
        picker = train(bench, out, taught, labels)
        marks = read_places(other.folder / "truth.star")
        rows = [
            *Unseen(bench, out, other.folder, marks, diameter, diameter / 4 / 2.4).rows(picker),
            Row("labels", "", picker.result("labels"), digits=0),
        ]
        yield from (row.named(f"{model}, dose {dose}") for row in rows)
