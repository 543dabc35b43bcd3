"""`polish`, on simulated movies."""

import shutil

import numpy as np
import pytest
from made_particles import star_text
from posed_jobs import agreement, columns, images_in, interrupt_and_finish, run_on_gpu

from files import read_star, write_star

MOVIES = (
    "--kind",
    "movies",
    "--symmetry",
    "D4",
    "--pixel-size",
    2,
    "--frames",
    10,
    "--width",
    900,
    "--height",
    900,
)
POLISH = ("polish", "--particles", "refined", "--micrographs", "sums", "--map", "refined")


def prepare(frazil, *flags, motion=(), extract=("--box", 96)):
    frazil("simulate", *MOVIES, *flags, "--out", "sim")
    frazil("motion", "--movies", "sim/true_movies.star", *motion, "--out", "sums")
    frazil(
        "extract",
        "--micrographs",
        "sums",
        "--particles",
        "sim/truth.star",
        *extract,
        "--no-recentre",
        "--out",
        "cut",
    )
    frazil(
        "refine",
        "--particles",
        "cut",
        "--map",
        "sim",
        "--symmetry",
        "D4",
        "--initial-resolution",
        15,
        "--out",
        "refined",
    )


@pytest.fixture(scope="module")
def moving(module_frazil):
    prepare(module_frazil, "--count", 4, "--particle-motion", 5, "--box", 96)
    module_frazil(*POLISH, "--out", "polished")
    return module_frazil


def test_motion_is_undone_and_the_map_improves(moving):
    assert moving.record("polished")["chosen"]["symmetry"]["value"] == "D4"
    assert 1 < moving.results("polished")["motion"] < 2.2
    for job in ("refined", "polished"):
        moving("reconstruct", "--particles", job, "--symmetry", "D4", "--out", f"{job}-map")
    before, after = (
        agreement(moving, f"{job}-map/map.mrc", "sim/truth.mrc") for job in ("refined", "polished")
    )
    assert after > before + 0.02
    kept = ("frazilUid", "rlnRandomSubset", "rlnAngleRot", "rlnOriginXAngst", "rlnCoordinateX")
    assert np.array_equal(
        *(columns(moving, f"{job}/particles.star", *kept) for job in ("refined", "polished"))
    )


def test_still_particles_keep_their_images_through_binning_and_cropping(frazil):
    prepare(
        frazil,
        "--count",
        2,
        motion=("--known-motion", "--bin", 1.25, "--first-frame", 2),
        extract=("--box", 80, "--resize", 48),
    )
    frazil(*POLISH, "--out", "polished")
    assert frazil.results("polished")["motion"] == 0
    assert np.corrcoef(images_in(frazil, "cut").ravel(), images_in(frazil, "polished").ravel())[0, 1] > 0.9


def test_movies_that_have_moved_are_found_or_named(moving):
    (moving.folder / "archive").mkdir()
    shutil.move(moving.folder / "sim/movies", moving.folder / "archive")
    try:
        message = moving.refuses(*POLISH, "--out", "lost")
        assert all(word in message for word in (".tif", "was not found", "--moved-to"))

        damaged = min((moving.folder / "archive/movies").iterdir())
        whole = damaged.read_bytes()
        damaged.write_bytes(whole[: len(whole) // 2])
        message = moving(*POLISH, "--moved-to", "archive", "--out", "found").stderr
        damaged.write_bytes(whole)
    finally:
        shutil.move(moving.folder / "archive/movies", moving.folder / "sim")
    assert damaged.name in message
    assert moving.results("found").items() >= {"set_aside": 0, "movies_set_aside": 1}.items()
    tables = ("found/particles.star", "found/unpolished.star", "refined/particles.star")
    polished, left, given = (
        set(read_star(moving.folder / table)["particles"]["frazilUid"]) for table in tables
    )
    assert left
    assert (polished | left, polished & left) == (given, set())


def test_another_projects_movies_are_found_from_its_motion_files(moving, frazil):
    table = read_star(moving.folder / "sums/micrographs.star")
    table["optics"].pop("rlnMicrographGainName", None)  # RELION names both only in those files.
    del table["micrographs"]["rlnMicrographMovieName"]
    (moving.folder / "relions.star").write_text(star_text(table))
    frazil("external", "--micrographs", moving.folder / "relions.star", "--out", "adopted")
    refined = moving.folder / "refined"
    frazil("polish", "--particles", refined, "--micrographs", "adopted", "--map", refined, "--out", "job")
    assert frazil.results("job")["motion"] == pytest.approx(moving.results("polished")["motion"], rel=0.05)


def test_inputs_that_do_not_belong_together_are_refused(moving):
    def refusal(particles="refined", micrographs="sums"):
        flags = ("--particles", particles, "--micrographs", micrographs, "--map", "refined")
        return moving.refuses("polish", *flags, "--out", "bad", "--overwrite")

    blocks = read_star(moving.folder / "sums/micrographs.star")
    del blocks["micrographs"]["rlnMicrographMetadata"]
    write_star(moving.folder / "plain.star", blocks)
    assert "frazil motion" in refusal(micrographs="plain.star")

    blocks = read_star(moving.folder / "refined/particles.star")
    rows = blocks["particles"]
    rows["rlnCoordinateX"], rows["rlnCoordinateY"] = rows["rlnCoordinateY"], rows["rlnCoordinateX"]
    write_star(moving.folder / "swapped.star", blocks)
    assert "do not show the particles" in refusal("swapped.star")
    del rows["rlnAngleRot"]
    write_star(moving.folder / "unposed.star", blocks)
    assert "refine" in refusal("unposed.star")

    moving("expand-symmetry", "--particles", "refined", "--symmetry", "C2", "--out", "twice")
    assert "expand-symmetry" in refusal("twice")


def test_an_interrupted_run_ends_as_an_unbroken_one(moving):
    interrupt_and_finish(moving, POLISH, "cut-short", ("Tuning the prior of the motion", "Polishing"))
    assert np.array_equal(images_in(moving, "cut-short"), images_in(moving, "polished"))


@pytest.mark.unsanitized
def test_it_runs_on_a_gpu(frazil, gpus):
    prepare(frazil, "--count", 1, "--particle-motion", 5, extract=("--box", 96, "--resize", 32))
    frazil(*POLISH, "--out", "cpu")
    assert "SampleSlices" in run_on_gpu(frazil, gpus, POLISH, "gpu")
    assert np.allclose(images_in(frazil, "gpu"), images_in(frazil, "cpu"), atol=0.02)
