"""`reconstruct` and `refine`, on real particles and on simulations."""

import os
import random
import signal
import time

import mrcfile
import numpy as np
import pytest

import scoring
from files import copy_for_relion, numbers, read_map, read_star, write_star

POSES = ["rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi", "rlnOriginXAngst", "rlnOriginYAngst"]
REFINE = ["refine", "--particles", "sim", "--map", "sim/truth.mrc"]


def fsc(first, second):
    return scoring.fsc(mrcfile.read(first), mrcfile.read(second))


def shell_of(frazil, job):
    volume = read_map(frazil.folder / job / "map.mrc")
    return len(volume.values) * volume.pixel_size / frazil.results(job)["resolution"]


def true_shell(frazil, job):
    """Where the job's map stops agreeing with the simulation's truth."""
    return scoring.crossing_shell(fsc(frazil.folder / job / "map.mrc", frazil.folder / "sim/truth.mrc"), 0.5)


def poses_within(frazil, job, degrees, symmetry="C1"):
    found, truth = frazil.folder / job / "particles.star", frazil.folder / "sim/truth.star"
    return scoring.share_of_poses_within(degrees, found, truth, symmetry)


def simulate(frazil, *flags, count=500):
    frazil("simulate", "--count", count, "--pixel-size", 4, "--snr", 0.1, *flags, "--out", "sim")


@pytest.fixture(scope="module")
def shared(module_frazil):
    """A small simulation and its refinement."""
    simulate(module_frazil)
    module_frazil(*REFINE, "--out", "refined")
    module_frazil("reconstruct", "--particles", "sim/truth.star", "--out", "ideal")
    return module_frazil


@pytest.fixture(scope="module")
def betagal(module_frazil, data):
    """The real particles, refined with their poses removed."""
    blocks = copy_for_relion(data / "betagal/posed.star", module_frazil.folder, "betagal")
    blocks["particles"] = {
        label: values for label, values in blocks["particles"].items() if label not in POSES
    }
    write_star(module_frazil.folder / "betagal.star", blocks)
    start = ["--map", data / "betagal/reference.mrc", "--initial-resolution", 40]
    module_frazil("refine", "--particles", "betagal.star", *start, "--symmetry", "D2", "--out", "real")
    return module_frazil


def test_real_particles_reconstruct_from_another_programs_poses(frazil, data):
    frazil("reconstruct", "--particles", data / "betagal/posed.star", "--symmetry", "D2", "--out", "job")
    reference = scoring.Reference(data / "betagal/reference.mrc")
    assert reference.resolution(frazil.folder / "job/map.mrc") <= 7.8


def test_real_particles_refine(betagal, data):
    reference = scoring.Reference(data / "betagal/reference.mrc")
    assert reference.resolution(betagal.folder / "real/map.mrc") <= 7.7
    found = betagal.folder / "real/particles.star"
    assert scoring.share_of_poses_within(10, found, data / "betagal/posed.star", "D2") >= 0.89


def test_relion_reconstructs_the_same_map(betagal, relion):
    command = ["--i", "real/particles.star", "--o", "relion.mrc", "--ctf", "--sym", "D2"]
    relion("relion_reconstruct", *command, cwd=betagal.folder)
    # RELION tapers the last three shells.
    assert fsc(betagal.folder / "real/map.mrc", betagal.folder / "relion.mrc")[1:-3].min() > 0.99


@pytest.mark.parametrize(
    "optics",
    [
        {"rlnBeamTiltX": "40", "rlnBeamTiltY": "-25"},
        {"rlnOddZernike": "[3,-2,500,-900,700,400]"},
        {"rlnEvenZernike": "[0.2,60,-40,50,9000,0,-4000,0,7000]"},
        {"rlnMagMat00": "1.03", "rlnMagMat01": "0.03", "rlnMagMat10": "-0.01", "rlnMagMat11": "0.97"},
    ],
    ids=["tilt", "odd", "even", "magnification"],
)
def test_aberrations_mean_what_they_do_to_relion(shared, relion, optics, request):
    name = request.node.callspec.id
    blocks = read_star(shared.folder / "sim/truth.star")
    blocks["optics"] |= {label: [value] for label, value in optics.items()}
    write_star(shared.folder / f"{name}.star", blocks)
    shared("reconstruct", "--particles", f"{name}.star", "--out", name)
    relion("relion_reconstruct", "--i", f"{name}.star", "--o", f"{name}.mrc", "--ctf", cwd=shared.folder)
    theirs, shells = shared.folder / f"{name}.mrc", slice(2, -4)
    assert fsc(shared.folder / name / "map.mrc", theirs)[shells].min() > 0.97
    assert fsc(shared.folder / "ideal/map.mrc", theirs)[shells].min() < 0.9


def test_a_simulation_refines_as_far_as_its_true_poses_allow(shared):
    assert true_shell(shared, "refined") > true_shell(shared, "ideal") / 1.1
    assert poses_within(shared, "refined", 10) > 0.95


def test_scales_and_grey_scale_are_the_truths(shared):
    found = numbers(read_star(shared.folder / "refined/particles.star")["particles"], "rlnCtfScalefactor")[
        :, 0
    ]
    truth = numbers(read_star(shared.folder / "sim/truth.star")["particles"], "frazilTrueScale")[:, 0]
    assert found.mean() == pytest.approx(1, abs=1e-3)
    assert np.corrcoef(found, truth)[0, 1] > 0.8
    ours, true = (
        scoring.band_pass(read_map(shared.folder / file), 20, 80)
        for file in ("ideal/map.mrc", "sim/truth.mrc")
    )
    assert (ours * true).sum() / (true * true).sum() == pytest.approx(1, abs=0.08)


def test_the_report_and_the_table_are_whole(shared):
    page = (shared.folder / "refined/report.html").read_text()
    for title in ["Fourier shell", "Guinier", "Viewing directions", "Resolution by iteration"]:
        assert title in page
    given, written = (
        read_star(shared.folder / job / "particles.star")["particles"] for job in ("sim", "refined")
    )
    assert all(written[label] == values for label, values in given.items())
    assert set(POSES) <= set(written)


def test_the_same_seed_gives_the_same_map_on_any_number_of_threads(shared):
    shared(*REFINE, "--threads", 3, "--out", "again")
    assert np.array_equal(*(mrcfile.read(shared.folder / job / "map.mrc") for job in ("refined", "again")))


@pytest.mark.parametrize(("gain", "offset"), [(1e-12, 0), (-300, 5000), (1e20, 0)])
def test_the_starting_map_may_have_any_grid_and_grey_scale(shared, gain, offset):
    truth = read_map(shared.folder / "sim/truth.mrc")
    box = len(truth.values)
    inner = slice(box // 2 - 20, box // 2 + 20, 2)
    coarse = scoring.band_pass(truth, 4 * truth.pixel_size)[inner, inner, inner]
    values = (offset + gain * coarse / coarse.max()).astype(np.float32)
    with np.errstate(over="ignore"), mrcfile.new(shared.folder / "start.mrc", overwrite=True) as file:
        file.set_data(values)
        file.voxel_size = 2 * truth.pixel_size
    shared("refine", "--particles", "sim", "--map", "start.mrc", "--out", "other", "--overwrite")
    assert poses_within(shared, "other", 10) > 0.95


def test_a_given_mask_is_used(shared):
    shared(*REFINE, "--mask", "ideal/mask.mrc", "--out", "masked")
    assert poses_within(shared, "masked", 10) > 0.95
    assert np.array_equal(*(mrcfile.read(shared.folder / job / "mask.mrc") for job in ("ideal", "masked")))


@pytest.mark.parametrize("symmetry", ["C3", "D5", "T", "O", "I", "I1"])
def test_symmetry_is_relions(frazil, relion, symmetry):
    simulate(frazil, "--symmetry", symmetry, count=200)
    frazil(*REFINE, "--symmetry", symmetry, "--out", "job")
    command = ["--i", "sim/truth.star", "--o", "map.mrc", "--ctf", "--sym", symmetry, "--pad", 1]
    relion("relion_reconstruct", *command, cwd=frazil.folder)
    assert true_shell(frazil, ".") > 20
    assert true_shell(frazil, "job") > true_shell(frazil, ".") / 1.1


def test_optics_groups_of_different_grids_refine_together(frazil):
    simulate(frazil, "--optics-groups", 3)
    frazil(*REFINE, "--out", "job")
    assert poses_within(frazil, "job", 10) > 0.95


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_pure_noise_claims_no_resolution(frazil, seed):
    frazil("simulate", "--count", 600, "--pixel-size", 4, "--snr", 0, "--seed", seed, "--out", "sim")
    assert "mirror the starting map" in frazil(*REFINE, "--out", "job").stderr
    start = shell_of(frazil, "job") * frazil.results("job")["resolution"] / 30
    assert shell_of(frazil, "job") <= start + 2


def test_a_frozen_worker_is_resumed(shared):
    process = shared.start(*REFINE, "--stall-timeout", 2, "--out", "frozen")
    shared.wait_for("frozen", process, count=5, event="step")
    os.kill(shared.record("frozen")["worker_pid"], signal.SIGSTOP)
    assert "stalled" in shared.finish(process).stderr
    assert shell_of(shared, "frozen") == shell_of(shared, "refined")


@pytest.mark.parametrize("runs", [2, pytest.param(25, marks=pytest.mark.full)])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM])
def test_an_interrupted_run_ends_as_an_unbroken_one(shared, blow, runs):
    """SIGTERM saves in the middle of a pass; SIGKILL goes back to the last whole one."""
    chance = random.Random(1)
    for run in range(runs):
        job = f"cut-{blow}-{runs}-{run}"
        for steps in sorted(chance.sample(range(1, 9), 2)):
            process = shared.start(*REFINE, "--out", job, start_new_session=True)
            begun = len(shared.steps(job))
            shared.wait_for(job, process, count=max(steps, begun + 1), event="step")
            time.sleep(chance.uniform(0, 0.05))
            os.killpg(process.pid, blow)
            shared.finish(process, status=None)
        shared(*REFINE, "--out", job)
        assert np.array_equal(*(mrcfile.read(shared.folder / name / "map.mrc") for name in ("refined", job)))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--diameter", 5000], ["--diameter", "larger than the particles' box"]),
        (["--diameter", 12], ["--diameter", "four pixels"]),
        (["--symmetry", "D"], ["--symmetry"]),
        (["--memory", 0.1], ["needs", "--padding"]),
    ],
)
def test_impossible_settings_are_refused(shared, flags, words):
    message = shared.refuses(*REFINE, *flags, "--out", "refused", "--overwrite")
    assert all(word in message for word in words), message


def test_one_particle_is_refused(shared):
    blocks = read_star(shared.folder / "sim/truth.star")
    blocks["particles"] = {label: values[:1] for label, values in blocks["particles"].items()}
    write_star(shared.folder / "one.star", blocks)
    assert "two half sets" in shared.refuses("reconstruct", "--particles", "one.star", "--out", "one")


def test_inverted_contrast_is_named_and_its_remedy_works(shared):
    shared("import", "--particles", "sim", "--invert", "--out", "dark")
    start = ["--map", "sim/truth.mrc"]
    assert "--invert" in shared("refine", "--particles", "dark", *start, "--out", "dark-map").stderr
    shared("import", "--particles", "dark", "--invert", "--out", "white")
    assert "Warning" not in shared("refine", "--particles", "white", *start, "--out", "white-map").stderr
    assert poses_within(shared, "white-map", 10) > 0.95


def test_a_flat_starting_map_is_refused(shared):
    mrcfile.write(shared.folder / "flat.mrc", np.ones((20, 20, 20), np.float32), voxel_size=4)
    message = shared.refuses("refine", "--particles", "sim", "--map", "flat.mrc", "--out", "flat")
    assert "flat.mrc: every voxel is 1" in message


@pytest.mark.parametrize(
    ("label", "value", "words"),
    [
        ("rlnOriginXAngst", "1e39", "an origin"),
        ("rlnCtfScalefactor", "1e30", "a CTF scale"),
        ("rlnCtfBfactor", "-1e5", "a CTF B-factor"),
    ],
)
def test_one_absurd_row_is_named(shared, label, value, words):
    blocks = read_star(shared.folder / "sim/truth.star")
    names = blocks["particles"]["rlnImageName"]
    blocks["particles"].setdefault(label, ["1"] * len(names))[7] = value
    write_star(shared.folder / "absurd.star", blocks)
    message = shared.refuses("reconstruct", "--particles", "absurd.star", "--out", "absurd", "--overwrite")
    assert f"{names[7]} has {words}" in message


def test_blank_images_leave_the_map_as_it_was(shared):
    blocks = read_star(shared.folder / "sim/truth.star")
    box = int(blocks["optics"]["rlnImageSize"][0])
    mrcfile.write(shared.folder / "blank.mrcs", np.zeros((200, box, box), np.float32))
    rows = {label: values + values[:200] for label, values in blocks["particles"].items()}
    rows["rlnImageName"][-200:] = [f"{i + 1}@blank.mrcs" for i in range(200)]
    rows["frazilUid"][-200:] = [str(i + 1) for i in range(200)]
    write_star(shared.folder / "blank.star", blocks | {"particles": rows})
    shared("reconstruct", "--particles", "blank.star", "--out", "blank")
    ours, ideal = (mrcfile.read(shared.folder / job / "map.mrc") for job in ("blank", "ideal"))
    assert np.abs(ours - ideal).max() < 0.01 * ideal.max()


def test_images_without_noise_refine(frazil):
    simulate(frazil, "--no-noise", "--no-neighbour", count=200)
    frazil(*REFINE, "--out", "job")
    assert poses_within(frazil, "job", 3) > 0.98


def test_noise_refined_from_a_fine_start_is_warned_of(frazil):
    frazil("simulate", "--count", 40, "--pixel-size", 4, "--snr", 0, "--out", "sim")
    message = frazil(*REFINE, "--initial-resolution", 3, "--out", "job").stderr
    assert "low-passed to 8.0 Å" in message
    assert "no sign of this particle" in message


def test_a_map_off_its_axes_is_moved_onto_them(frazil):
    simulate(frazil, "--symmetry", "C3", count=200)
    truth = read_map(frazil.folder / "sim/truth.mrc")
    mrcfile.write(frazil.folder / "turned.mrc", np.rot90(truth.values).astype(np.float32), voxel_size=4)
    done = frazil("refine", "--particles", "sim", "--map", "turned.mrc", "--symmetry", "C3", "--out", "job")
    assert "moved onto them" in done.stderr
    assert frazil.results("job")["resolution"] < 8.5
