import mrcfile
import numpy as np
import pytest

from files import numbers, read_star

SMALL = ("--count", 24, "--box", 48, "--pixel-size", 4)
CLEAN = ("--no-noise", "--no-neighbour", "--contrast-range", 0)


def images(frazil, job, group=1):
    return mrcfile.read(frazil.folder / job / f"stacks/group_{group:02}.mrcs")


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_only_the_truth_has_poses(frazil):
    frazil("simulate", *SMALL, "--out", "sim")
    known, truth = (
        read_star(frazil.folder / f"sim/{name}.star")["particles"] for name in ("particles", "truth")
    )
    assert not [
        label for label in known if label.startswith(("rlnAngle", "rlnOrigin", "frazilTrue", "rlnCtfScale"))
    ]
    assert all(truth[label] == values for label, values in known.items())
    assert len(set(truth["rlnAngleRot"])) == len(set(truth["frazilUid"])) == 24
    assert known["rlnImageName"][2] == "000003@sim/stacks/group_01.mrcs"
    assert images(frazil, "sim").std() == pytest.approx(1, abs=0.05)
    assert mrcfile.validate(frazil.folder / "sim/truth.mrc")


@pytest.mark.parametrize("specimen", ["built-in", "model", "map"])
def test_images_agree_with_relion_project(frazil, relion, request, specimen):
    flags = []
    if specimen != "built-in":
        name = "models/3sn6.pdb.gz" if specimen == "model" else "betagal/reference.mrc"
        flags = [f"--{specimen}", request.getfixturevalue("data") / name]
    # Pixels coarser than the standard would leave signal at Nyquist, where the programs cut off differently.
    frazil("simulate", *flags, *CLEAN, "--count", 12, "--out", "sim")
    arguments = ("--i", "sim/truth.mrc", "--ang", "sim/truth.star", "--ctf", "--angpix", 2, "--o", "theirs")
    relion("relion_project", *arguments, cwd=frazil.folder)
    theirs = mrcfile.read(frazil.folder / "theirs.mrcs")
    for ours, other in zip(images(frazil, "sim"), theirs, strict=True):
        assert correlation(ours, other) > 0.999
        assert ours.std() == pytest.approx(other.std(), rel=0.02)


def test_the_seed_decides_the_images_and_threads_do_not(frazil):
    for out, flags in {
        "a": ("--threads", 1),
        "b": ("--threads", 2),
        "c": ("--seed", 2),
        "d": ("--float16",),
    }.items():
        frazil("simulate", *SMALL, *flags, "--out", out)
    assert np.array_equal(images(frazil, "a"), images(frazil, "b"))
    assert abs(correlation(images(frazil, "a"), images(frazil, "c"))) < 0.1
    assert np.array_equal(images(frazil, "a").astype(np.float16), images(frazil, "d"))


def test_optics_groups_have_their_own_stacks(frazil):
    frazil("simulate", *SMALL, "--optics-groups", 3, "--out", "sim")
    optics = read_star(frazil.folder / "sim/particles.star")["optics"]
    described = numbers(optics, "rlnVoltage", "rlnImagePixelSize", "rlnImageSize")
    assert described == pytest.approx(np.array([[300, 4, 48], [200, 4.28, 48], [300, 4.56, 56]]))
    assert [images(frazil, "sim", group).shape for group in (1, 2, 3)] == [
        (8, 48, 48),
        (8, 48, 48),
        (8, 56, 56),
    ]


def test_junk_and_a_preferred_view_show_in_the_truth(frazil):
    frazil("simulate", *SMALL, "--junk", 0.25, "--preferred-view", 1, "--preferred-spread", 5, "--out", "sim")
    truth = read_star(frazil.folder / "sim/truth.star")["particles"]
    counts = [
        truth["frazilTrueContent"].count(kind) for kind in ("particle", "ice", "aggregate", "contaminant")
    ]
    assert counts == [18, 2, 2, 2]
    assert numbers(truth, "rlnAngleTilt").max() < 25


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--box", 63), "odd"),
        (("--min-defocus", 30000), "--max-defocus"),
        (("--count", 2, "--optics-groups", 3), "optics groups"),
        (("--snr", 0, "--no-noise"), "blank"),
        (("--symmetry", "Q7"), "Q7"),
        (("--map", "flat.mrc"), "every voxel"),
        (("--map", "flat.mrc", "--symmetry", "C2"), "built-in"),
        (("--map", "image.mrc"), "3D map"),
        (("--model", "flat.mrc"), "flat.mrc"),
        (("--box", 1024, "--memory", 1), "memory"),
    ],
)
def test_bad_requests_are_refused(frazil, flags, words):
    mrcfile.write(frazil.folder / "flat.mrc", np.ones((16, 16, 16), np.float32), voxel_size=2)
    mrcfile.write(frazil.folder / "image.mrc", np.eye(16, dtype=np.float32), voxel_size=2)
    assert words in frazil.refuses("simulate", *flags, "--out", "sim")
