"""`classify-3d`, `variability` and `flex`."""

import mrcfile
import numpy as np
import pytest
from posed_jobs import agreement, columns, interrupt_and_finish, run_on_gpu

from files import read_star, write_star

SMALL = ("--pixel-size", 4, "--box", 48, "--count", 600, "--snr", 0.25, "--bfactor", 100)
TINY = ("--count", 60, "--box", 24, "--pixel-size", 8, "--snr", 1, "--swing", 12, "--domain-share", 0.5)
QUICK = ("--components", 1, "--frames", 3)
COMMANDS = {
    "classify-3d": ("classify-3d", "--particles", "two/truth.star", "--classes", 2),
    "variability": ("variability", "--particles", "two/truth.star", "--components", 2, "--clusters", 2),
    "flex": ("flex", "--particles", "hinge/truth.star", "--map", "hinge", *QUICK, "--iterations", 8),
}


@pytest.fixture(scope="module")
def moving(module_frazil):
    module_frazil("simulate", *SMALL, "--swing", 10, "--states", 2, "--out", "two")
    module_frazil("simulate", *SMALL, "--swing", 8.66, "--out", "hinge")
    module_frazil("simulate", *SMALL, "--contrast-range", 0.5, "--out", "rigid")
    for job, command in COMMANDS.items():
        module_frazil(*command, "--out", job)
    return module_frazil


def column(frazil, table, label):
    return columns(frazil, table, label)[:, 0]


def correlation(first, second):
    return abs(np.corrcoef(first, second)[0, 1])


def share_right(frazil, job, is_second):
    share = np.mean((column(frazil, f"{job}/particles.star", "rlnClassNumber") == 2) == is_second)
    return max(share, 1 - share)


def test_two_states_are_told_apart(moving):
    swing = column(moving, "two/domain_truth.star", "frazilTrueSwing")
    assert set(np.round(swing, 3)) == {-10, 10}
    assert share_right(moving, "classify-3d", swing > 0) > 0.95
    assert share_right(moving, "variability", swing > 0) > 0.95
    assert correlation(column(moving, "variability/particles.star", "frazilLatent1"), swing) > 0.9
    for job in ("classify-3d", "variability"):
        assert moving.record(job)["warnings"] == []
        kept = ("rlnAngleRot", "rlnOriginXAngst", "rlnRandomSubset", "frazilUid")
        assert np.allclose(
            *(columns(moving, table, *kept) for table in ("two/truth.star", f"{job}/particles.star")),
            rtol=0,
            atol=1e-3,
        )


def test_the_maps_show_those_states(moving):
    def read(name):
        return mrcfile.read(moving.folder / name).ravel()

    first, second = read("classify-3d/class_01.mrc"), read("classify-3d/class_02.mrc")
    assert np.corrcoef(read("classify-3d/difference_01.mrc"), first - second)[0, 1] > 0.8
    assert correlation(read("classify-3d/consensus.mrc"), first + second) > 0.98
    # The clusters are numbered along the first coordinate.
    change = read("variability/cluster_02.mrc") - read("variability/cluster_01.mrc")
    assert np.corrcoef(read("variability/component_01.mrc"), change)[0, 1] > 0.8
    moves = read("two/domain_mask.mrc") > 0.05
    assert np.sum(change[moves] ** 2) > 3 * np.sum(change[~moves] ** 2)

    series = read_star(moving.folder / "variability/series/series.star")["series"]
    assert series["frazilComponent"] == ["1"] * 9 + ["2"] * 9
    assert float(series["frazilLatent"][0]) < -0.8 < 0.8 < float(series["frazilLatent"][8])
    start, end = (read(f"variability/{series['frazilFrameFile'][i]}") for i in (0, 8))
    assert np.corrcoef(end - start, read("variability/component_01.mrc"))[0, 1] > 0.99


def test_a_cluster_is_saved_as_a_set(moving):
    moving("select", "--particles", "variability", "--classes", 2, "--out", "cluster")
    clusters = column(moving, "variability/particles.star", "rlnClassNumber")
    assert len(column(moving, "cluster/particles.star", "frazilLatent2")) == np.sum(clusters == 2)


def test_a_missing_subunit_is_found_under_its_mask(moving):
    moving("simulate", *SMALL, "--occupancy", 0.3, "--domain-share", 0.15, "--out", "subunit")
    flags = ("--particles", "subunit/truth.star", "--mask", "subunit/domain_mask.mrc", "--classes", 2)
    moving("classify-3d", *flags, "--out", "focused")
    present = column(moving, "subunit/domain_truth.star", "frazilTrueOccupancy") == 1
    assert 0.25 < present.mean() < 0.35
    assert share_right(moving, "focused", present) > 0.9


def test_flex_follows_a_hinge_and_sharpens_it(moving):
    angles = column(moving, "hinge/domain_truth.star", "frazilTrueSwing")
    assert correlation(column(moving, "flex/particles.star", "frazilLatent1"), angles) > 0.9
    # The angles are uniform, so the coordinates must show no states.
    counts = np.histogram(column(moving, "flex/particles.star", "frazilLatent1"), 12, (-1.2, 1.2))[0]
    assert counts.min() > 0.5 * counts.mean()
    moving("reconstruct", "--particles", "hinge/truth.star", "--out", "blurred")
    before, after, best = (
        agreement(moving, name, "hinge/truth.mrc", "hinge/domain_mask.mrc")
        for name in ("blurred/map.mrc", "flex/map.mrc", "hinge/truth.mrc")
    )
    assert after > before + 0.4 * (best - before)
    results = moving.results("flex")
    assert results["motion_undone"]
    assert results["resolution"] <= results["rigid_resolution"] < results["fitted_resolution"]


@pytest.mark.parametrize(
    ("job", "flags", "label", "warning"),
    [
        ("classify-3d", ("--classes", 2), "rlnClassNumber", "no better than the consensus"),
        ("variability", QUICK, "frazilLatent1", "No component stands out"),
        ("flex", (*QUICK, "--iterations", 5), "frazilLatent1", "did not improve"),
    ],
)
def test_a_rigid_specimen_shows_nothing(moving, job, flags, label, warning):
    assert warning in moving(job, "--particles", "rigid/truth.star", *flags, "--out", f"rigid-{job}").stderr
    found = column(moving, f"rigid-{job}/particles.star", label)
    for nuisance in ("frazilTrueScale", "rlnDefocusU", "rlnRandomSubset"):
        assert correlation(found, column(moving, "rigid/truth.star", nuisance)) < 0.15
    if job == "flex":
        results = moving.results("rigid-flex")
        assert (results["gain"], results["resolution"]) == (0, results["rigid_resolution"])


@pytest.mark.parametrize(
    ("job", "steps"),
    [
        ("classify-3d", ("Components, step 4 of 12", "Classes, iteration 2, half set 1")),
        ("variability", ("Reconstructing", "Components, step 13 of 16")),
        ("flex", ("Fitting the motion, round 5 of 8", "Undoing the motion")),
    ],
)
def test_they_resume_to_the_same_result(moving, job, steps):
    interrupt_and_finish(moving, COMMANDS[job], f"cut-{job}", steps)
    assert np.array_equal(*(mrcfile.read(moving.folder / name / "map.mrc") for name in (job, f"cut-{job}")))
    label = "frazilClassProbability" if job == "classify-3d" else "frazilLatent1"
    assert np.array_equal(*(column(moving, f"{name}/particles.star", label) for name in (job, f"cut-{job}")))


@pytest.mark.unsanitized
def test_they_run_on_a_gpu(frazil, gpus):
    frazil("simulate", *TINY, "--out", "sim")
    for job, flags, label in (
        ("classify-3d", ("--classes", 2, "--iterations", 1), "rlnClassNumber"),
        ("variability", (*QUICK, "--clusters", 2, "--iterations", 1), "frazilLatent1"),
        ("flex", (*QUICK, "--iterations", 4), "frazilLatent1"),
    ):
        command = (job, "--particles", "sim/truth.star", "--resolution", 30, *flags)
        frazil(*command, "--out", f"cpu-{job}")
        assert "SampleSlices" in run_on_gpu(frazil, gpus, command, job)
        assert (
            correlation(*(column(frazil, f"{name}/particles.star", label) for name in (job, f"cpu-{job}")))
            > 0.9
        )


def test_several_optics_groups_blank_images_and_many_classes_are_handled(frazil):
    frazil("simulate", *TINY[2:], "--count", 400, "--optics-groups", 3, "--out", "sim")
    with mrcfile.open(frazil.folder / "sim/stacks/group_01.mrcs", "r+") as stack:
        stack.data[:5] = 0
    posed = ("--particles", "sim/truth.star")
    frazil("classify-3d", *posed, "--classes", 40, "--iterations", 2, "--out", "many")
    assert all(
        np.isfinite(mrcfile.read(frazil.folder / f"many/class_{k:02}.mrc")).all() for k in range(1, 41)
    )
    classes, scores = columns(frazil, "many/particles.star", "rlnClassNumber", "frazilClassScore").T
    sizes = np.bincount(classes.astype(int))
    assert frazil.results("many")["best_class_particles"] > 0.5 * sizes.max()
    assert np.all(scores[sizes[classes.astype(int)] <= 3] < 0.5)
    frazil("flex", *posed, "--components", 5, "--frames", 2, "--iterations", 4, "--out", "flex")
    found = columns(frazil, "flex/particles.star", *(f"frazilLatent{j}" for j in range(1, 6)))
    assert np.isfinite(found).all()
    assert correlation(found[:, 0], column(frazil, "sim/domain_truth.star", "frazilTrueSwing")) > 0.8
    frazil("variability", "--particles", "flex", *QUICK, "--out", "again")
    assert "frazilLatent2" not in read_star(frazil.folder / "again/particles.star")["particles"]


def test_a_few_images_of_noise_show_no_clear_component(frazil):
    frazil("simulate", "--count", 100, "--box", 32, "--pixel-size", 6, "--snr", 0, "--out", "noise")
    frazil("variability", "--particles", "noise/truth.star", "--frames", 2, "--out", "found")
    assert frazil.results("found")["clear_components"] == 0


@pytest.mark.parametrize("job", COMMANDS)
def test_bad_input_is_refused_with_the_remedy(moving, job):
    assert "rlnAngleRot" in moving.refuses(
        job, "--particles", "two/particles.star", "--out", f"unposed-{job}"
    )
    blocks = read_star(moving.folder / "two/truth.star")
    blocks["particles"] = {label: values[:12] for label, values in blocks["particles"].items()}
    write_star(moving.folder / "few.star", blocks)
    assert "too few" in moving.refuses(job, "--particles", "few.star", "--out", f"few-{job}")
    blocks = read_star(moving.folder / "two/truth.star")
    blocks["particles"]["rlnRandomSubset"] = ["1"] * 599 + ["2"]
    write_star(moving.folder / "lopsided.star", blocks)
    assert "half set 2" in moving.refuses(job, "--particles", "lopsided.star", "--out", f"lopsided-{job}")
    mrcfile.write(moving.folder / "empty.mrc", np.zeros((48,) * 3, np.float32), voxel_size=4, overwrite=True)
    assert "empty.mrc" in moving.refuses(*COMMANDS[job], "--mask", "empty.mrc", "--out", f"empty-{job}")
