"""`local-resolution`, `compare-model`, `check-hand` and `resolution-by-count`."""

import mrcfile
import numpy as np
import pytest
from posed_jobs import columns, interrupt_and_finish

from files import Map, read_map, write_map
from scoring import band_pass


def noisy(frazil, name, resolution, seed=0):
    """The receptor's map, cut off at a resolution, with white noise."""
    truth = read_map(frazil.folder / "drawn/truth.mrc")
    signal = band_pass(truth, resolution, order=64)
    noise = np.random.default_rng(seed).normal(0, 0.05 * signal.max(), signal.shape)
    return write_map(frazil.folder / name, Map(signal + noise, truth.pixel_size))


@pytest.fixture(scope="module")
def receptor(module_frazil, data):
    drawing = ("--count", 1, "--box", 144, "--pixel-size", 1.5, "--bfactor", 60)
    module_frazil("simulate", "--model", data / "models/3sn6.pdb.gz", *drawing, "--out", "drawn")
    return module_frazil


@pytest.mark.parametrize("resolution", [4, 8])
def test_local_resolution_is_that_of_the_halves(receptor, resolution):
    a, b = (noisy(receptor, f"half-{seed}.mrc", resolution, seed) for seed in (1, 2))
    job = f"local-{resolution}"
    receptor("local-resolution", "--half-a", a, "--half-b", b, "--bfactor", 0, "--out", job)
    truth = mrcfile.read(receptor.folder / "drawn/truth.mrc")
    local = mrcfile.read(receptor.folder / job / "local_resolution.mrc")
    assert np.median(local[truth > 0.3 * truth.max()]) == pytest.approx(resolution, rel=0.15)
    assert receptor.results(job)["local_median"] == pytest.approx(resolution, rel=0.15)
    assert np.median(local[:10, :10, :10]) > 15
    filtered = mrcfile.read(receptor.folder / job / "filtered.mrc")
    assert filtered[:10].std() < 0.2 * mrcfile.read(a)[:10].std()
    assert "identical" in receptor.refuses("local-resolution", "--half-a", a, "--half-b", a, "--out", "same")


def test_helices_tell_the_hand_or_say_that_they_cannot(receptor):
    right = read_map(noisy(receptor, "right.mrc", 4))
    write_map(receptor.folder / "wrong.mrc", Map(np.roll(right.values[:, ::-1], 1, axis=1), right.pixel_size))
    noisy(receptor, "undecided.mrc", 9)
    for hand in ("right", "wrong", "undecided"):
        receptor("check-hand", "--map", f"{hand}.mrc", "--out", hand)
        assert receptor.results(hand)["hand"] == hand
    receptor("check-hand", "--map", "wrong", "--out", "mended")
    assert receptor.results("mended")["hand"] == "right"


def test_a_model_tells_the_hand_of_a_poor_map(receptor, data):
    poor = read_map(noisy(receptor, "poor.mrc", 10))
    write_map(receptor.folder / "mirrored.mrc", Map(poor.values[::-1], poor.pixel_size))
    for name, hand in (("poor", "right"), ("mirrored", "wrong")):
        receptor("check-hand", "--map", f"{name}.mrc", "--model", data / "models/3sn6.pdb.gz", "--out", name)
        assert receptor.results(name)["hand"] == hand


def test_a_model_is_compared_where_it_lies_or_fitted(receptor, data):
    model = ("--model", data / "models/3sn6.pdb.gz")
    noisy(receptor, "six.mrc", 6)
    receptor("compare-model", "--map", "six.mrc", *model, "--fit", "--out", "fitted")
    assert receptor.results("fitted")["resolution"] == pytest.approx(6, rel=0.1)
    assert not receptor.results("fitted")["flipped"]
    assert (
        "--fit" in receptor("compare-model", "--map", "six.mrc", *model, "--out", "apart", status=None).stderr
    )

    # A mask made from the model alone has a header that puts it on the model.
    receptor("make-mask", *model, "--box", 144, "--pixel-size", 1.5, "--out", "frame")
    with (
        mrcfile.open(receptor.folder / "frame/mask.mrc") as frame,
        mrcfile.open(receptor.folder / "six.mrc", "r+") as placed,
    ):
        placed.header.origin = frame.header.origin
    receptor("compare-model", "--map", "six.mrc", *model, "--out", "placed")
    assert receptor.results("placed")["resolution"] == pytest.approx(6, rel=0.1)


def test_resolution_grows_with_the_count(frazil):
    frazil(
        "simulate",
        "--count",
        2000,
        "--pixel-size",
        3,
        "--box",
        56,
        "--bfactor",
        900,
        "--snr",
        0.05,
        "--out",
        "sim",
    )
    command = ("resolution-by-count", "--particles", "sim/truth.star")
    frazil(*command, "--out", "counts")
    counts, resolutions = columns(
        frazil, "counts/counts.star", "frazilParticles", "rlnFinalResolution", block="counts"
    ).T
    assert list(counts) == [2000, 1000, 500, 250, 125, 62]
    assert resolutions[0] < resolutions[2] < resolutions[4]
    results = frazil.results("counts")
    assert results["bfactor"] == pytest.approx(900, rel=0.35)
    assert results["resolution_with_tenfold"] < results["resolution_with_twice"] < resolutions[1]
    interrupt_and_finish(frazil, command, "cut", ("Reconstructing", "Solving the maps"))
    assert frazil.results("cut") == results
