"""`refine-nonuniform`, `subtract` and `refine-local`."""

import mrcfile
import numpy as np
import pytest
from posed_jobs import agreement, columns, images_in, interrupt_and_finish, run_on_gpu

from files import Map, read_map, read_star, write_map, write_star

SMALL = ("--pixel-size", 4, "--box", 48)
SUBTRACT = ("subtract", "--particles", "sim/truth.star", "--map", "whole", "--mask", "sim/rest_mask.mrc")
LOCAL = ("refine-local", "--particles", "rest", "--map", "whole", "--mask", "sim/domain_mask.mrc")
NONUNIFORM = ("refine-nonuniform", "--particles", "micelle", "--map", "micelle", "--initial-resolution", 15)


@pytest.fixture(scope="module")
def swing(module_frazil):
    """Two fifths of a particle swing, and are refined from the poses of the rest."""
    flags = ("--swing", 10, "--domain-share", 0.4, "--count", 600, "--snr", 0.4, *SMALL)
    module_frazil("simulate", *flags, "--out", "sim")
    module_frazil("reconstruct", "--particles", "sim/truth.star", "--out", "whole")
    module_frazil("reconstruct", "--particles", "sim/domain_truth.star", "--out", "ideal")
    module_frazil(*SUBTRACT, "--out", "rest")
    module_frazil(*LOCAL, "--out", "local")
    return module_frazil


@pytest.fixture(scope="module")
def micelle(module_frazil):
    module_frazil("simulate", "--micelle", "--count", 500, "--snr", 0.4, *SMALL, "--out", "micelle")
    module_frazil(*NONUNIFORM, "--out", "adapted")
    return module_frazil


def domain_agreement(frazil, job):
    return agreement(frazil, f"{job}/map.mrc", "sim/domain.mrc", "sim/domain_mask.mrc")


def test_a_swinging_domain_is_recovered_and_its_swing_measured(swing):
    before, after, best = (domain_agreement(swing, job) for job in ("whole", "local", "ideal"))
    assert best > before + 0.1
    assert after > before + 0.75 * (best - before)
    assert swing.results("local")["rotation"] == pytest.approx(10, rel=0.2)
    kept = ("frazilUid", "rlnRandomSubset", "rlnDefocusU")
    assert np.array_equal(
        *(columns(swing, table, *kept) for table in ("sim/truth.star", "local/particles.star"))
    )


def test_subtraction_leaves_the_domain_alone(swing):
    assert swing.results("rest")["used_half_maps"]
    swing("reconstruct", "--particles", "rest", "--out", "left")
    whole, left = (mrcfile.read(swing.folder / job / "map.mrc") for job in ("whole", "left"))
    domain, rest = (mrcfile.read(swing.folder / f"sim/{part}_mask.mrc") for part in ("domain", "rest"))
    gone, kept = (rest > 0.99) & (domain < 0.01), (domain > 0.99) & (rest < 0.01)
    assert left[gone].std() < 0.3 * whole[gone].std()
    assert np.abs(left - whole)[kept].std() < 0.15 * whole[kept].std()


def test_the_map_to_subtract_may_have_any_grid_and_grey_scale(swing):
    swing("edit-map", "--map", "whole", "--pixel-size", 3.2, "--out", "finer")
    finer = read_map(swing.folder / "finer/map.mrc")
    write_map(swing.folder / "scaled.mrc", Map(500 * finer.values + 7, finer.pixel_size))
    mask = read_map(swing.folder / "sim/rest_mask.mrc")
    write_map(swing.folder / "inverse.mrc", Map(1 - mask.values, mask.pixel_size))
    swing(*SUBTRACT[:3], "--map", "scaled.mrc", "--mask", "inverse.mrc", "--keep", "--out", "other")
    assert (images_in(swing, "other") - images_in(swing, "rest")).std() < 0.12


def test_symmetry_copies_are_refined_apart_and_are_no_duplicates(frazil):
    frazil("simulate", "--symmetry", "C2", "--count", 150, "--snr", 0.5, *SMALL, "--out", "sim")
    frazil("expand-symmetry", "--particles", "sim/truth.star", "--symmetry", "C2", "--out", "both")
    frazil(
        "make-mask",
        "--map",
        "sim",
        "--shape",
        "sphere",
        "--size",
        80,
        "--centre",
        "30,0,0",
        "--soften",
        12,
        "--out",
        "mask",
    )
    frazil("refine-local", "--particles", "both", "--map", "sim", "--mask", "mask", "--out", "local")
    assert frazil.results("local")["duplicates"] == 0
    assert frazil.results("local")["rotation"] < 3
    assert agreement(frazil, "local/map.mrc", "sim/truth.mrc", "mask/mask.mrc") > 0.7


@pytest.mark.parametrize("job", ["subtract", "refine-local"])
def test_bad_masks_and_missing_poses_are_named(swing, job):
    def command(mask, particles="sim/truth.star"):
        return (
            job,
            "--particles",
            particles,
            "--map",
            "whole",
            "--mask",
            mask,
            "--out",
            f"bad-{job}",
            "--overwrite",
        )

    mask = read_map(swing.folder / "sim/domain_mask.mrc")
    write_map(swing.folder / "empty.mrc", Map(0 * mask.values, 4))
    message = swing.refuses(*command("empty.mrc"))
    assert all(word in message for word in ("empty.mrc", "the mask is empty", "make-mask"))
    assert "refine" in swing.refuses(*command("sim/domain_mask.mrc", "sim/particles.star"))

    write_map(swing.folder / "hard.mrc", Map(1.0 * (mask.values[::2, ::2, ::2] > 0.5), 8))
    swing("subset", "--particles", "sim/truth.star", "--count", 100, "--out", "few", "--overwrite")
    message = swing(*command("hard.mrc", "few")).stderr
    assert "hard edge" in message
    assert "resampled from 24 voxels" in (swing.folder / f"bad-{job}/events.jsonl").read_text()


def test_a_map_that_the_images_do_not_show_is_not_subtracted(swing):
    swing("simulate", "--snr", 0, "--count", 100, *SMALL, "--out", "noise")
    assert "do not show this map" in swing.refuses(
        "subtract", "--particles", "noise/truth.star", *SUBTRACT[3:], "--out", "none"
    )


def test_a_micelle_steers_the_alignment_less(micelle):
    micelle("refine", *NONUNIFORM[1:], "--out", "plain")
    plain, adapted = (
        agreement(micelle, f"{job}/map.mrc", "micelle/truth.mrc") for job in ("plain", "adapted")
    )
    assert adapted > plain + 0.02
    assert micelle.results("adapted")["local_median"] == pytest.approx(
        micelle.results("adapted")["resolution"], rel=0.25
    )
    assert mrcfile.read(micelle.folder / "adapted/local_resolution.mrc").shape == (48, 48, 48)


def test_pure_noise_gains_nothing(frazil):
    frazil("simulate", "--snr", 0, "--bfactor", 50, "--count", 300, *SMALL, "--out", "sim")
    frazil("refine-nonuniform", "--particles", "sim", "--map", "sim", "--out", "adapted")
    frazil("make-mask", "--map", "sim", "--out", "mask")
    frazil("refine-local", "--particles", "adapted", "--map", "sim", "--mask", "mask", "--out", "local")
    for job in ("adapted", "local"):
        assert 192 / frazil.results(job)["resolution"] < 192 / 30 + 2


def test_interrupted_runs_end_as_unbroken_ones(swing, micelle):
    interrupt_and_finish(swing, SUBTRACT, "cut-rest", ("Scaling the map to the images", "Subtracting"))
    assert np.array_equal(images_in(swing, "cut-rest"), images_in(swing, "rest"))
    for command, job in ((LOCAL, "local"), (NONUNIFORM, "adapted")):
        steps = [step for step in micelle.steps(job) if "Iteration" in step]
        interrupt_and_finish(swing, command, f"cut-{job}", (steps[0], steps[2]))
        assert np.array_equal(
            *(mrcfile.read(swing.folder / name / "map.mrc") for name in (job, f"cut-{job}"))
        )


@pytest.mark.unsanitized
def test_they_run_on_a_gpu(frazil, gpus):
    tiny = ("--count", 60, "--box", 24, "--pixel-size", 8, "--snr", 1, "--swing", 5, "--domain-share", 0.5)
    frazil("simulate", *tiny, "--out", "sim")
    posed = ("--particles", "sim/truth.star", "--map", "sim", "--mask", "sim/domain_mask.mrc")
    for job, flags in (("subtract", posed), ("refine-local", posed), ("refine-nonuniform", posed[:4])):
        frazil(job, *flags, "--out", f"cpu-{job}")
        assert ("SampleSlices" if job == "subtract" else "FitSlices") in run_on_gpu(
            frazil, gpus, (job, *flags), job
        )
    assert np.allclose(images_in(frazil, "subtract"), images_in(frazil, "cpu-subtract"), atol=1e-3)
    for job in ("refine-local", "refine-nonuniform"):
        ours, theirs = (agreement(frazil, f"{name}/map.mrc", "sim/truth.mrc") for name in (job, f"cpu-{job}"))
        assert ours > theirs - 0.05


def test_duplicates_and_uneven_views_are_warned_of(swing):
    assert swing.record("whole")["warnings"] == []
    assert swing.results("whole")["sampling_factor"] > 0.85
    blocks = read_star(swing.folder / "sim/truth.star")
    rows = blocks["particles"]
    rows["rlnImageName"][:50] = rows["rlnImageName"][50:100]
    rows["rlnRandomSubset"][:100] = ["1"] * 50 + ["2"] * 50
    rows["rlnAngleTilt"] = [str(float(tilt) / 5) for tilt in rows["rlnAngleTilt"]]
    write_star(swing.folder / "flawed.star", blocks)
    message = swing("reconstruct", "--particles", "flawed.star", "--out", "flawed").stderr
    assert "50 particles" in message
    assert "remove-duplicates" in message
    assert "The views are uneven" in message
