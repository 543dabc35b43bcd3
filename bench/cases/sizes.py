"""How time and memory grow with the size of the data."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from files import write_star
from harness import Bench, case
from program import Job
from results import Row
from scoring import Reference


def simulate_and_refine(bench: Bench, out: str, count: int, box: int, pixel_size: float) -> Job:
    data = bench.frazil.job(
        "simulate", f"{out}/data", "--count", count, "--box", box, "--pixel-size", pixel_size
    )
    return bench.frazil.job("refine", f"{out}/frazil", "--particles", data.folder, "--map", data.folder)


@case("particles", "3,000 particles and 30,000, in a box of 64")
def particles(bench: Bench) -> Iterator[Row]:
    costs = []
    for count in (3000, 30000):
        job = simulate_and_refine(bench, f"particles/{count}", count, 64, 4)
        costs.append(job.cost)
        course = f"{job.result('iterations')} iterations, to {job.result('resolution'):.1f} Å"
        yield Row(f"{count:,} take", "s", job.cost.seconds, note=course)
    few, many = costs
    yield Row("times as long", "", many.seconds / few.seconds, at_most=11)
    yield Row("peak memory for 3,000", "MB", few.peak_bytes / 1e6, digits=0)
    # A row of the table and a particle's pose and statistics fit in this; its image takes 16 kB.
    yield Row(
        "memory for each further particle", "kB", (many.peak_bytes - few.peak_bytes) / 27000 / 1e3, at_most=2
    )


@case("classify-100000", "10,000 particles and 100,000 in 100 classes, in a box of 64")
def classify_100000(bench: Bench) -> Iterator[Row]:
    costs = []
    for count in (10_000, 100_000):
        out = f"classify-100000/{count}"
        data = bench.frazil.job("simulate", f"{out}/data", "--count", count, "--box", 64, "--pixel-size", 4)
        flags = ("--particles", data.folder, "--classes", 100, "--diameter", data.result("diameter"))
        costs.append(bench.frazil.job("classify-2d", f"{out}/frazil", *flags).cost)
        shutil.rmtree(data.folder)
        yield Row(f"{count:,} take", "s", costs[-1].seconds)
    few, many = costs
    yield Row("times as long", "", many.seconds / few.seconds, at_most=11)
    yield Row("peak memory for 100,000", "GB", many.peak_bytes / 1e9, at_most=4)


@case("box-256", "3,000 particles in a box of 256")
def box_256(bench: Bench) -> Iterator[Row]:
    job = simulate_and_refine(bench, "box-256", 3000, 256, 1)
    yield Row("peak memory", "GB", job.cost.peak_bytes / 1e9, at_most=6)
    yield Row("wall time", "s", job.cost.seconds)
    yield Row("resolution that it reports", "Å", job.result("resolution"))


@case("real-size", "20,000 particles of the receptor in a box of 256")
def real_size(bench: Bench) -> Iterator[Row]:
    size = ("--count", 20_000, "--box", 256, "--pixel-size", 1)
    data = bench.frazil.job(
        "simulate", "real-size/data", "--model", bench.public("models/3sn6.pdb.gz"), *size
    )
    job = bench.frazil.job("refine", "real-size/frazil", "--particles", data.folder, "--map", data.folder)
    yield Row("resolution", "Å", Reference(data.folder / "truth.mrc").resolution(job.folder / "map.mrc"))
    shutil.rmtree(data.folder)
    yield Row("wall time", "s", job.cost.seconds)
    parallel = job.record["parallel_seconds"]
    serial = job.cost.seconds - parallel
    share = serial / (serial + bench.frazil.threads * parallel)
    yield Row("serial share", "%", 100 * share, at_most=2, note=f"{serial:.2f} s outside parallel loops")
    yield Row("peak memory", "GB", job.cost.peak_bytes / 1e9)
    error = job.cost.peak_bytes / job.record["memory_estimate"] - 1
    yield Row("its distance from the job's estimate", "%", 100 * abs(error), at_most=20, digits=0)


def write_refined_table(path: Path, micrographs: int, per_micrograph: int) -> None:
    """With the columns and digits of a RELION refinement's output."""
    optics = {"OpticsGroup": 1, "Voltage": 300, "SphericalAberration": 2.7, "AmplitudeContrast": 0.1}
    optics |= {"ImagePixelSize": 1.1, "ImageSize": 256, "ImageDimensionality": 2}
    ranges = {"CoordinateX": (0, 5760), "CoordinateY": (0, 4092), "AutopickFigureOfMerit": (0, 1)}
    ranges |= {"DefocusU": (8000, 24000), "DefocusV": (8000, 24000), "DefocusAngle": (0, 180)}
    ranges |= {"AngleRot": (-180, 180), "AngleTilt": (0, 180), "AnglePsi": (-180, 180)}
    ranges |= {"OriginXAngst": (-9, 9), "OriginYAngst": (-9, 9), "CtfMaxResolution": (3, 6)}
    ranges |= {
        "NormCorrection": (0, 1),
        "LogLikeliContribution": (10**5, 10**6),
        "MaxValueProbDistribution": (0, 1),
    }
    labels = ["ImageName", "MicrographName", *ranges, "OpticsGroup", "ClassNumber", "RandomSubset"]
    write_star(path, {"optics": {f"rln{label}": [str(value)] for label, value in optics.items()}})
    row = (
        "%06d@Extract/job012/Movies/%s.mrcs MotionCorr/job002/Movies/%s.mrc"
        + " %12.6f" * len(ranges)
        + " 1 1 %d\n"
    )
    low, high = np.array(list(ranges.values())).T
    rng = np.random.default_rng(1)
    with path.open("a") as file:
        file.write("data_particles\n\nloop_\n" + "".join(f"_rln{label}\n" for label in labels))
        for micrograph in range(micrographs):
            name = f"FoilHole_{micrograph:08}_Data_fractions"
            values = rng.uniform(low, high, (per_micrograph, len(ranges))).tolist()
            file.writelines(row % (i + 1, name, name, *values[i], i % 2 + 1) for i in range(per_micrograph))


@case("star", "reading a STAR file of a million rows and 20 columns")
def star(bench: Bench) -> Iterator[Row]:
    path = bench.work / "million.star"
    write_refined_table(path, 5000, 200)
    size = path.stat().st_size
    cost = bench.frazil.command(["inspect", path], "million.log")
    path.unlink()
    yield Row("size of the file", "MB", size / 1e6, digits=0)
    yield Row("wall time", "s", cost.seconds, at_most=2)
    yield Row("peak memory", "MB", cost.peak_bytes / 1e6, at_most=400, digits=0)
