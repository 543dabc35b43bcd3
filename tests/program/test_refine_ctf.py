"""`refine-ctf`, and the Ewald sphere. A low voltage makes the effects show in coarse pixels."""

import mrcfile
import numpy as np
import pytest
from posed_jobs import agreement, columns, interrupt_and_finish, run_on_gpu

import scoring
from files import read_star, write_star

SMALL = ("--pixel-size", 2.5, "--box", 72, "--voltage", 100, "--bfactor", 60, "--count", 600, "--snr", 0.2)
CLOSE = ("--min-defocus", 4000, "--max-defocus", 9000)
FLAWS = ("--defocus-error", 400, "--beam-tilt", 1, "--anisotropy", 1)
REFINE = ("refine-ctf", "--particles", "sim/posed.star", "--map", "before")
TILT, MATRIX = ("rlnBeamTiltX", "rlnBeamTiltY"), ("rlnMagMat00", "rlnMagMat01", "rlnMagMat10", "rlnMagMat11")


@pytest.fixture(scope="module")
def flawed(module_frazil):
    module_frazil("simulate", *SMALL, *CLOSE, *FLAWS, "--out", "sim")
    module_frazil("reconstruct", "--particles", "sim/posed.star", "--out", "before")
    module_frazil(*REFINE, "--out", "fitted")
    module_frazil("reconstruct", "--particles", "fitted", "--out", "after")
    return module_frazil


def defocus_error(frazil, table):
    found, true = (
        columns(frazil, name, "rlnDefocusU", "rlnDefocusV").mean(1) for name in (table, "sim/truth.star")
    )
    return np.sqrt(np.mean((found - true) ** 2))


def optics_error(frazil, table, labels, plain):
    found, true = (
        columns(frazil, name, *labels, block="optics")[0] - plain for name in (table, "sim/truth.star")
    )
    return np.linalg.norm(found - true) / np.linalg.norm(true)


def test_defocus_tilt_and_anisotropy_are_recovered(flawed):
    assert defocus_error(flawed, "fitted/particles.star") < 150
    assert optics_error(flawed, "fitted/particles.star", TILT, 0) < 0.1
    assert optics_error(flawed, "fitted/particles.star", MATRIX, np.array([1, 0, 0, 1])) < 0.1
    before, after = (agreement(flawed, f"{job}/map.mrc", "sim/truth.mrc") for job in ("before", "after"))
    assert after > before + 0.05
    kept = ("rlnAngleRot", "rlnOriginXAngst", "rlnRandomSubset", "frazilUid")
    assert np.array_equal(
        *(columns(flawed, table, *kept) for table in ("sim/posed.star", "fitted/particles.star"))
    )


def test_relion_reconstructs_the_same_map_from_those_values(flawed, relion):
    relion(
        "relion_reconstruct", "--i", "fitted/particles.star", "--o", "relion.mrc", "--ctf", cwd=flawed.folder
    )
    assert (
        scoring.fsc(*(mrcfile.read(flawed.folder / name) for name in ("after/map.mrc", "relion.mrc")))[
            2:-4
        ].min()
        > 0.95
    )


@pytest.mark.parametrize(
    ("label", "wrong", "term"),
    [
        ("rlnOddZernike", "[0,0,150,0,0,-100]", 2),
        ("rlnEvenZernike", "[0,0,0,0,900,0,0,0,0]", 4),
    ],
    ids=["trefoil", "tetrafoil"],
)
def test_a_wrong_term_in_the_table_is_taken_out(flawed, label, wrong, term):
    blocks = read_star(flawed.folder / "sim/truth.star")
    blocks["optics"][label] = [wrong]
    write_star(flawed.folder / f"{label}.star", blocks)
    flawed("refine-ctf", "--particles", f"{label}.star", "--map", "sim", "--out", label)
    (text,) = read_star(flawed.folder / label / "particles.star")["optics"][label]
    found, given = (float(values.strip("[]").split(",")[term]) for values in (text, wrong))
    assert abs(found) < 0.15 * given


def test_a_wrong_spherical_aberration_is_corrected(flawed):
    blocks = read_star(flawed.folder / "sim/truth.star")
    blocks["optics"]["rlnSphericalAberration"] = ["3.7"]
    blocks["optics"]["rlnBeamTiltX"], blocks["optics"]["rlnBeamTiltY"] = (
        [str(float(blocks["optics"][label][0]) * 2.7 / 3.7)] for label in TILT
    )
    write_star(flawed.folder / "cs.star", blocks)
    flawed("refine-ctf", "--particles", "cs.star", "--map", "sim", "--out", "cs")
    (text,) = read_star(flawed.folder / "cs/particles.star")["optics"]["rlnEvenZernike"]
    wavelength = 0.037014
    assert float(text.strip("[]").split(",")[6]) == pytest.approx(
        -np.pi / 2 * wavelength**3 * 1e7 / 6, rel=0.25
    )


def test_refine_does_it_between_iterations(flawed):
    flags = ("--particles", "sim", "--map", "sim", "--initial-resolution", 15)
    flawed("refine", *flags, "--refine-ctf", "--out", "along")
    assert flawed.results("along")["ctf_changed"]
    assert defocus_error(flawed, "along/particles.star") < 150
    assert optics_error(flawed, "along/particles.star", TILT, 0) < 0.2


@pytest.mark.parametrize("snr", [0.2, 0])
def test_nothing_is_invented(frazil, snr):
    frazil("simulate", *SMALL[:-4], *CLOSE, "--count", 400, "--snr", snr, "--out", "sim")
    frazil("refine", "--particles", "sim", "--map", "sim", "--out", "refined")
    frazil("refine-ctf", "--particles", "refined", "--map", "refined", "--out", "fitted")
    assert not frazil.results("fitted")["ctf_changed"]
    assert read_star(frazil.folder / "fitted/particles.star") == read_star(
        frazil.folder / "refined/particles.star"
    )


def test_images_that_cannot_be_used_are_refused(flawed):
    assert "refine" in flawed.refuses("refine-ctf", "--particles", "sim", "--map", "sim", "--out", "unposed")
    blocks = read_star(flawed.folder / "sim/truth.star")
    blocks["optics"]["rlnCtfDataArePhaseFlipped"] = ["1"]
    write_star(flawed.folder / "flipped.star", blocks)
    for command in (("refine-ctf", "--map", "sim"), ("reconstruct", "--ewald", "positive")):
        message = flawed.refuses(*command, "--particles", "flipped.star", "--out", f"flipped-{command[0]}")
        assert all(word in message for word in ("flipped.star", "phase-flipped", "frazil extract"))


def test_an_interrupted_run_ends_as_an_unbroken_one(flawed):
    interrupt_and_finish(flawed, REFINE, "cut", ("Reconstructing", "Refining the CTF, round 2"))
    assert read_star(flawed.folder / "cut/particles.star") == read_star(
        flawed.folder / "fitted/particles.star"
    )


@pytest.mark.unsanitized
def test_it_runs_on_a_gpu(frazil, gpus):
    frazil(
        "simulate",
        "--count",
        100,
        "--box",
        32,
        "--pixel-size",
        6,
        "--snr",
        1,
        "--voltage",
        100,
        "--defocus-error",
        800,
        "--out",
        "sim",
    )
    command = ("refine-ctf", "--particles", "sim/posed.star", "--map", "sim")
    frazil(*command, "--out", "cpu")
    assert "SampleSlices" in run_on_gpu(frazil, gpus, command, "gpu")
    assert frazil.results("gpu")["ctf_changed"]
    assert np.allclose(
        *(columns(frazil, f"{job}/particles.star", "rlnDefocusU") for job in ("cpu", "gpu")), atol=20
    )


def test_the_right_curvature_helps_and_the_wrong_one_harms(frazil, gpus):
    thick = ("--pixel-size", 1.1, "--box", 144, "--voltage", 60, "--bfactor", 15, "--count", 300)
    frazil(
        "simulate",
        *thick,
        "--snr",
        0.3,
        "--min-defocus",
        1500,
        "--max-defocus",
        3000,
        "--cs",
        0.5,
        "--ewald",
        "--out",
        "sim",
    )
    command = ("reconstruct", "--particles", "sim/truth.star", "--padding", 1.3)
    for job, flags in (("flat", ()), ("right", ("--ewald", "positive")), ("wrong", ("--ewald", "negative"))):
        frazil(*command, *flags, "--out", job)
    flat, right, wrong = (
        agreement(frazil, f"{job}/map.mrc", "sim/truth.mrc") for job in ("flat", "right", "wrong")
    )
    assert right > flat + 0.005
    assert wrong < flat - 0.02

    frazil("simulate", "--count", 40, "--box", 24, "--pixel-size", 8, "--voltage", 60, "--out", "tiny")
    command = ("reconstruct", "--particles", "tiny/truth.star", "--ewald", "positive")
    frazil(*command, "--out", "cpu")
    run_on_gpu(frazil, gpus, command, "gpu")
    assert agreement(frazil, "cpu/map.mrc", "gpu/map.mrc") > 0.9999
