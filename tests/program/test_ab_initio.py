"""`ab-initio` and `refine-heterogeneous`."""

import os
import signal

import mrcfile
import numpy as np
import pytest

import scoring
from files import numbers, read_star, write_star

SMALL = ["--pixel-size", 4, "--snr", 0.15]
AB_INITIO = ["ab-initio", "--particles", "sim", "--diameter", 130, "--starts", 2]
SORT = ["refine-heterogeneous", "--particles", "dirty", "--map", "dirty/truth.mrc", "--decoys", 3]


def rows(frazil, file):
    return read_star(frazil.folder / file)["particles"]


def view_agreement(frazil, job, truth="sim"):
    """How well the angles between pairs of views match the truth's, which holds in any frame and hand."""

    def cosines(table):
        rot, tilt = np.radians(numbers(table, "rlnAngleRot", "rlnAngleTilt")).T
        views = np.stack([np.sin(tilt) * np.cos(rot), np.sin(tilt) * np.sin(rot), np.cos(tilt)], axis=1)
        return (views @ views.T).ravel()

    tables = rows(frazil, f"{job}/particles.star"), rows(frazil, f"{truth}/truth.star")
    return np.corrcoef(*map(cosines, tables))[0, 1]


@pytest.fixture(scope="module")
def shared(module_frazil):
    module_frazil("simulate", "--count", 400, *SMALL, "--out", "sim")
    module_frazil.first = module_frazil(*AB_INITIO, "--out", "first")
    module_frazil("simulate", "--count", 800, *SMALL, "--junk", 0.3, "--out", "dirty")
    module_frazil(*SORT, "--out", "sorted")
    return module_frazil


def test_a_map_emerges_from_nothing(shared):
    assert view_agreement(shared, "first") > 0.9
    assert shared.results("first")["suggested_symmetry"] == "C1"
    assert "Warning" not in shared.first.stderr
    assert np.array_equal(
        *(mrcfile.read(shared.folder / "first" / name) for name in ("map.mrc", "class_01.mrc"))
    )
    shared("refine", "--particles", "first", "--map", "first", "--out", "refined")
    assert shared.results("refined")["resolution"] < 8.5


def test_symmetry_is_seen_and_imposed_on_its_axes(frazil):
    frazil("simulate", "--count", 400, *SMALL, "--symmetry", "C3", "--out", "sim")
    frazil(*AB_INITIO, "--symmetry", "C3", "--out", "first")
    assert frazil.results("first")["suggested_symmetry"] == "C3"
    frazil("refine", "--particles", "first", "--map", "first", "--symmetry", "C3", "--out", "refined")
    assert frazil.results("refined")["resolution"] < 8.5


def test_preferred_orientation_is_overcome_or_named(frazil):
    frazil(
        "simulate", "--count", 400, *SMALL, "--preferred-view", 0.8, "--preferred-spread", 12, "--out", "sim"
    )
    warned = "preferred orientation" in frazil(*AB_INITIO, "--out", "first").stderr
    assert warned or view_agreement(frazil, "first") > 0.9


@pytest.mark.unsanitized
def test_real_particles_give_a_map_that_refines(frazil, data):
    flags = ["--diameter", 180, "--symmetry", "D2"]
    frazil("ab-initio", "--particles", data / "betagal/posed.star", *flags, "--out", "first")
    assert frazil.results("first")["suggested_symmetry"] == "D2"
    frazil("refine", "--particles", "first", "--map", "first", *flags, "--out", "refined")
    assert frazil.results("refined")["resolution"] < 7.5


def test_decoys_draw_off_the_junk(shared):
    kept = np.array(rows(shared, "sorted/particles.star")["rlnClassNumber"]) == "1"
    good = np.array(rows(shared, "dirty/truth.star")["frazilTrueContent"]) == "particle"
    assert kept[good].mean() > 0.9
    assert good[kept].mean() > 0.95
    scores = numbers(rows(shared, "sorted/particles.star"), "frazilClassScore")[:, 0]
    assert np.array_equal(scores >= 0.5, kept)
    curve = scoring.fsc(
        *(mrcfile.read(shared.folder / file) for file in ("sorted/class_01.mrc", "dirty/truth.mrc"))
    )
    assert scoring.crossing_shell(curve, 0.5) > len(curve) / 2
    report = (shared.folder / "sorted/report.html").read_text()
    assert "Class shares by iteration" in report
    assert report.count("<td>a decoy</td>") == 3


def test_every_starting_map_is_put_on_the_axes(frazil):
    frazil("simulate", "--count", 100, *SMALL, "--symmetry", "C3", "--out", "sim")
    turned = np.rot90(mrcfile.read(frazil.folder / "sim/truth.mrc"))
    mrcfile.write(frazil.folder / "turned.mrc", turned.copy(), voxel_size=4)
    maps = ["--map", "sim", "--map", "turned.mrc", "--symmetry", "C3", "--resolution", 20]
    done = frazil("refine-heterogeneous", "--particles", "sim", *maps, "--out", "job")
    assert "turned.mrc was not on the axes of C3, so it was moved" in done.stderr
    assert "truth.mrc was not" not in done.stderr


def test_a_map_from_dark_particles_is_called_wrong(frazil):
    frazil("simulate", "--count", 60, "--pixel-size", 6, "--snr", 0.5, "--out", "sim")
    frazil("import", "--particles", "sim", "--invert", "--out", "dark")
    done = frazil("ab-initio", "--particles", "dark", "--starts", 1, "--resolution", 30, "--out", "job")
    assert "--invert" in done.stderr
    assert "Dark particles give a wrong map" in done.stderr


def test_rounds_go_on_until_the_good_class_is_stable(shared):
    shared(*SORT, "--until-stable", "--out", "stable")
    results = shared.results("stable")
    steps = [event for event in shared.events("stable") if event["event"] == "step"]
    taken = [event["total"] for event in steps if event["step"].startswith("Pass 1 of")]
    assert len(taken) == results["rounds"] >= 3
    assert taken[0] == taken[1] == 800 > taken[2]
    assert results["best_class_particles"] == pytest.approx(0.7 * 800, rel=0.1)


def test_two_specimens_are_told_apart(frazil):
    for name, symmetry in (("a", "C1"), ("b", "C2")):
        frazil(
            "simulate",
            "--count",
            200,
            *SMALL,
            "--box",
            64,
            "--symmetry",
            symmetry,
            "--seed",
            ord(name),
            "--out",
            name,
        )
    first, second = (read_star(frazil.folder / name / "particles.star") for name in "ab")
    first["particles"] = {
        label: values + second["particles"][label] for label, values in first["particles"].items()
    }
    write_star(frazil.folder / "both.star", first)
    frazil("refine-heterogeneous", "--particles", "both.star", "--map", "a", "--map", "b", "--out", "job")
    classes = numbers(rows(frazil, "job/particles.star"), "rlnClassNumber")[:, 0]
    assert (classes == np.repeat([1, 2], 200)).mean() > 0.95


@pytest.mark.parametrize(("command", "unbroken"), [(AB_INITIO, "first"), (SORT, "sorted")])
def test_a_killed_job_ends_as_an_unbroken_one(shared, command, unbroken):
    job = f"{unbroken}-cut"
    for steps, blow in ((6, signal.SIGKILL), (12, signal.SIGTERM)):
        process = shared.start(*command, "--out", job, start_new_session=True)
        shared.wait_for(job, process, count=steps, event="step")
        os.killpg(process.pid, blow)
        shared.finish(process, status=None)
    shared(*command, "--out", job)
    assert np.array_equal(*(mrcfile.read(shared.folder / name / "map.mrc") for name in (unbroken, job)))


@pytest.mark.parametrize(
    "command", [["ab-initio", "--classes", 2, "--starts", 1], ["refine-heterogeneous", "--map", "sim"]]
)
def test_degenerate_sets_get_a_result_or_their_cause(shared, command):
    blocks = read_star(shared.folder / "sim/particles.star")
    box = int(blocks["optics"]["rlnImageSize"][0])
    mrcfile.write(shared.folder / "blank.mrcs", np.zeros((50, box, box), np.float32), overwrite=True)
    some = {label: values[:50] for label, values in blocks["particles"].items()}

    def run(table, *flags, status):
        write_star(shared.folder / "odd.star", blocks | {"particles": table})
        return shared(
            *command, "--particles", "odd.star", *flags, "--out", "odd", "--overwrite", status=status
        ).stderr

    assert "too few" in run({label: values[:1] for label, values in some.items()}, status=2)
    assert "blank" in run(some | {"rlnImageName": [f"{i + 1}@blank.mrcs" for i in range(50)]}, status=2)
    assert "larger than the particles' box" in run(some, "--diameter", 900, status=2)
    assert "identical" in run(some | {"rlnImageName": some["rlnImageName"][:1] * 50}, status=2)
