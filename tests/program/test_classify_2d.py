"""`classify-2d`, on real picks and on simulations."""

import os
import signal

import mrcfile
import numpy as np
import pytest

from files import numbers, read_star, write_star

CLASSIFY = ["classify-2d", "--particles", "sim", "--classes", 16]
SMALL = ["--pixel-size", 4, "--snr", 0.3]


def particles(frazil, job):
    return read_star(frazil.folder / job / "particles.star")["particles"]


def classes(frazil, job):
    return read_star(frazil.folder / job / "classes.star")["classes"]


def column(table, label):
    return numbers(table, label)[:, 0]


def kept(frazil, job):
    return column(particles(frazil, job), "frazilClassScore") >= 0.5


def contents(frazil):
    return np.array(read_star(frazil.folder / "sim/truth.star")["particles"]["frazilTrueContent"])


def recall_and_purity(frazil, job):
    good, chosen = contents(frazil) == "particle", kept(frazil, job)
    return chosen[good].mean(), good[chosen].mean()


def first_rows(frazil, count, name):
    blocks = read_star(frazil.folder / "sim/particles.star")
    blocks["particles"] = {label: values[:count] for label, values in blocks["particles"].items()}
    write_star(frazil.folder / name, blocks)
    return blocks


def with_images(frazil, images, name):
    """A table of the simulation's first rows, with other images."""
    blocks = first_rows(frazil, len(images), f"{name}.star")
    mrcfile.write(frazil.folder / f"{name}.mrcs", images.astype(np.float32), voxel_size=4)
    blocks["particles"]["rlnImageName"] = [f"{i + 1}@{name}.mrcs" for i in range(len(images))]
    write_star(frazil.folder / f"{name}.star", blocks)
    return f"{name}.star"


@pytest.fixture(scope="module")
def shared(module_frazil):
    """A small simulation with junk, and its classification."""
    module_frazil("simulate", "--count", 800, *SMALL, "--junk", 0.3, "--out", "sim")
    module_frazil(*CLASSIFY, "--out", "job")
    return module_frazil


@pytest.mark.parametrize(
    "flags",
    [
        [],
        *(
            pytest.param(["--diameter", 180, "--classes", count, "--seed", seed], marks=pytest.mark.full)
            for count in (20, 30, 50)
            for seed in (1, 2, 3)
        ),
    ],
    ids=str,
)
def test_real_picks_are_cleaned(frazil, data, flags):
    frazil("classify-2d", "--particles", data / "betagal/particles.star", *flags, "--out", "job")
    picks, posed = (read_star(data / f"betagal/{name}.star")["particles"] for name in ("particles", "posed"))
    good, chosen = np.isin(picks["rlnImageName"], posed["rlnImageName"]), kept(frazil, "job")
    assert chosen[good].mean() >= 0.8
    assert 1 - chosen[~good].mean() >= 0.35
    assert 150 <= frazil.results("job")["diameter"] <= 205


def test_the_class_that_gathers_crowded_picks_says_so(frazil, data):
    frazil("classify-2d", "--particles", data / "betagal/particles.star", "--out", "job")
    assert "crowded images" in classes(frazil, "job")["frazilClassRemark"]


def test_the_diameter_of_centred_particles_spans_their_tips(frazil, data):
    brief = ["--classes", 2, "--iterations", 5]
    frazil("classify-2d", "--particles", data / "betagal/posed.star", *brief, "--out", "job")
    assert 175 <= frazil.results("job")["diameter"] <= 205


@pytest.mark.full
@pytest.mark.unsanitized
@pytest.mark.parametrize("model", ["2w0o", "3sn6", "1mnf"])
def test_standard_simulations_are_cleaned(frazil, data, model):
    frazil("simulate", "--model", data / f"models/{model}.pdb.gz", "--junk", 0.3, "--out", "sim")
    frazil("classify-2d", "--particles", "sim", "--out", "job")
    recall, purity = recall_and_purity(frazil, "job")
    assert recall >= 0.85
    assert purity >= 0.9


def test_ice_and_aggregates_score_low(shared):
    chosen, content = kept(shared, "job"), contents(shared)
    assert chosen[content == "particle"].mean() >= 0.95
    assert chosen[content == "ice"].mean() <= 0.1
    assert chosen[content == "aggregate"].mean() <= 0.2


def test_another_specimen_scores_low(frazil, data):
    model = ["--model", data / "models/1mnf.pdb.gz", "--pixel-size", 6, "--snr", 0.3]
    frazil("simulate", *model, "--count", 600, "--junk", 0.3, "--out", "sim")
    frazil(*CLASSIFY, "--out", "job")
    assert kept(frazil, "job")[contents(frazil) == "contaminant"].mean() <= 0.1
    assert min(recall_and_purity(frazil, "job")) >= 0.95


@pytest.mark.parametrize("seed", [1, 2, 9])
def test_without_junk_even_rare_views_pass(frazil, seed):
    frazil("simulate", "--count", 800, *SMALL, "--preferred-view", 0.8, "--out", "sim")
    frazil(*CLASSIFY, "--seed", seed, "--out", "job")
    tilts = column(read_star(frazil.folder / "sim/truth.star")["particles"], "rlnAngleTilt")
    assert kept(frazil, "job").mean() >= 0.98
    assert kept(frazil, "job")[tilts > 50].mean() >= 0.95


def test_the_tables_agree_and_are_sorted(shared):
    rows, table = particles(shared, "job"), classes(shared, "job")
    assert all(rows[label] == values for label, values in particles(shared, "sim").items())
    index, counts = column(rows, "rlnClassNumber").astype(int) - 1, column(table, "frazilParticleCount")
    assert list(column(table, "rlnClassNumber")) == list(range(1, 17))
    assert list(counts) == list(np.bincount(index, minlength=16)) == sorted(counts, reverse=True)
    assert counts[-1] > 0
    assert counts[0] < 0.25 * len(index)
    assert column(table, "rlnClassDistribution") == pytest.approx(counts / len(index))
    scores = column(table, "frazilClassScore")
    assert list(column(rows, "frazilClassScore")) == list(scores[index])
    assert ((scores >= 0) & (scores <= 1)).all()
    assert [remark == "good" for remark in table["frazilClassRemark"]] == list(scores >= 0.5)
    assert table["rlnReferenceImage"][2] == "000003@job/classes.mrcs"
    assert (column(table, "rlnEstimatedResolution") >= 8).all()
    assert "Class shares by iteration" in (shared.folder / "job/report.html").read_text()


def test_good_averages_are_centred_and_upright(shared):
    good = column(classes(shared, "job"), "frazilClassScore") >= 0.5
    for average in mrcfile.read(shared.folder / "job/classes.mrcs")[good]:
        mass = np.maximum(average - 0.15 * average.max(), 0).ravel()
        places = np.indices(average.shape).reshape(2, -1) - len(average) // 2
        assert np.linalg.norm(places @ mass / mass.sum()) < 1
        spread = np.cov(places, aweights=mass)
        assert spread[0, 0] > 0.9 * np.linalg.eigvalsh(spread)[1]


def test_relion_makes_the_same_average_from_the_poses(shared, relion):
    blocks = read_star(shared.folder / "job/particles.star")
    number = int(np.argmax(column(classes(shared, "job"), "frazilClassScore"))) + 1
    members = column(blocks["particles"], "rlnClassNumber") == number
    blocks["particles"] = {
        label: list(np.array(values)[members]) for label, values in blocks["particles"].items()
    }
    write_star(shared.folder / "members.star", blocks)
    relion(
        "relion_reconstruct",
        "--i",
        "members.star",
        "--o",
        "theirs.mrc",
        "--ctf",
        "--refdim",
        2,
        cwd=shared.folder,
    )
    ours = mrcfile.read(shared.folder / "job/classes.mrcs")[number - 1]
    theirs = mrcfile.read(shared.folder / "theirs.mrc").reshape(ours.shape) * (ours != 0)
    radii = np.hypot(*np.meshgrid(*[np.fft.fftfreq(len(ours), 4)] * 2))
    a, b = (np.fft.fft2(image)[(radii > 1 / 60) & (radii < 1 / 25)] for image in (ours, theirs))
    assert np.vdot(a, b).real / np.linalg.norm(a) / np.linalg.norm(b) > 0.9


@pytest.mark.parametrize(("blow", "steps"), [(signal.SIGKILL, 8), (signal.SIGTERM, 12)])
def test_an_interrupted_run_ends_as_an_unbroken_one(shared, blow, steps):
    command = [*CLASSIFY, "--threads", 1, "--out", blow.name]
    process = shared.start(*command, start_new_session=True)
    shared.wait_for(blow.name, process, count=steps, event="step")
    os.killpg(process.pid, blow)
    assert shared.finish(process, status=None).returncode != 0
    shared(*command)
    assert sum(step.startswith("Iteration 1,") for step in shared.steps(blow.name)) == 1
    assert particles(shared, blow.name) == particles(shared, "job")
    assert np.array_equal(*(mrcfile.read(shared.folder / job / "classes.mrcs") for job in ("job", blow.name)))


def test_optics_groups_of_different_grids_share_classes(frazil):
    frazil("simulate", "--count", 600, *SMALL, "--optics-groups", 3, "--out", "sim")
    frazil("classify-2d", "--particles", "sim", "--out", "job")
    rows = particles(frazil, "job")
    assert len(set(zip(rows["rlnClassNumber"], rows["rlnOpticsGroup"], strict=True))) == 3 * 8
    assert kept(frazil, "job").mean() >= 0.95


def test_inverted_contrast_is_named_and_still_classified(shared):
    shared("import", "--particles", "sim", "--invert", "--out", "dark")
    assert (
        "--invert"
        in shared("classify-2d", "--particles", "dark", "--classes", 16, "--out", "negative").stderr
    )
    assert np.array_equal(kept(shared, "negative"), kept(shared, "job"))


def test_pure_noise_has_no_good_class(frazil):
    frazil("simulate", "--count", 300, "--pixel-size", 4, "--snr", 0, "--out", "sim")
    assert "no particle" in frazil("classify-2d", "--particles", "sim", "--out", "job").stderr
    assert not kept(frazil, "job").any()


def test_identical_particles_are_named(shared):
    image = mrcfile.read(shared.folder / "job/classes.mrcs")[0]
    table = with_images(shared, np.array([image] * 60), "same")
    assert "identical" in shared("classify-2d", "--particles", table, "--classes", 4, "--out", "same").stderr
    assert np.isfinite(mrcfile.read(shared.folder / "same/classes.mrcs")).all()


def test_blank_images_are_refused(shared):
    images = np.ones_like(mrcfile.read(shared.folder / "sim/stacks/group_01.mrcs")[:20])
    assert "blank" in shared.refuses(
        "classify-2d", "--particles", with_images(shared, images, "blank"), "--out", "blank"
    )


def test_an_absurd_origin_is_named(shared):
    blocks = first_rows(shared, 20, "absurd.star")
    blocks["particles"] |= {
        "rlnOriginXAngst": ["0"] * 7 + ["1e6"] + ["0"] * 12,
        "rlnOriginYAngst": ["0"] * 20,
    }
    write_star(shared.folder / "absurd.star", blocks)
    message = shared.refuses("classify-2d", "--particles", "absurd.star", "--out", "absurd")
    assert f"{blocks['particles']['rlnImageName'][7]} has an origin 1e+06 Å" in message


def test_some_blank_images_are_dropped(shared):
    images = mrcfile.read(shared.folder / "sim/stacks/group_01.mrcs").copy()
    images[::10] = 0
    shared(
        "classify-2d", "--particles", with_images(shared, images, "gaps"), "--classes", 16, "--out", "gaps"
    )
    assert not kept(shared, "gaps")[::10].any()
    assert kept(shared, "gaps").mean() > 0.5


@pytest.mark.parametrize(
    "flags",
    [
        ["--classes", 2],
        ["--classes", 400],
        ["--diameter", 16],
        ["--diameter", 240],
        ["--max-resolution", 200],
    ],
    ids=str,
)
def test_extreme_settings_give_whole_results(shared, flags):
    brief = ["--iterations", 5, "--batch-per-class", 10]
    shared("classify-2d", "--particles", "sim", *brief, *flags, "--out", "extreme", "--overwrite")
    table = classes(shared, "extreme")
    assert column(table, "frazilParticleCount").sum() == 800
    assert np.isfinite(numbers(table, "frazilClassScore", "rlnEstimatedResolution")).all()
    assert np.isfinite(mrcfile.read(shared.folder / "extreme/classes.mrcs")).all()


def test_as_many_particles_as_classes_run_but_fewer_are_refused(shared):
    first_rows(shared, 5, "few.star")
    command = ["classify-2d", "--particles", "few.star", "--classes"]
    assert "fewer particles (5) than classes (6)" in shared.refuses(*command, 6, "--out", "too-few")
    shared(*command, 5, "--out", "few")
    assert column(classes(shared, "few"), "frazilParticleCount").sum() == 5
    assert np.isfinite(mrcfile.read(shared.folder / "few/classes.mrcs")).all()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--diameter", 5000], "larger than the particles' box"),
        (["--classes", 1], "2 to 400"),
        (["--classes", 401], "2 to 400"),
        (["--memory", 0.1], "Lower --classes"),
    ],
)
def test_impossible_settings_are_refused(shared, flags, words):
    assert words in shared.refuses(
        "classify-2d", "--particles", "sim", *flags, "--out", "refused", "--overwrite"
    )
