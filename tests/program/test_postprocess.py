import re
from xml.etree import ElementTree

import mrcfile
import numpy as np
import pytest

from files import copy_for_relion, numbers, read_star, write_star

PIXEL = 2.5
HALVES = ("--half-a", "a_half1.mrc", "--half-b", "a_half2.mrc")
CURVES = {
    "rlnFourierShellCorrelationUnmaskedMaps": 1e-3,
    "rlnFourierShellCorrelationMaskedMaps": 1e-3,
    "rlnFourierShellCorrelationCorrected": 0.08,  # The programs draw different random phases.
}


@pytest.fixture(scope="module")
def done(module_frazil):
    """Two noisy copies of a simulated map, postprocessed into the folder post."""
    frazil = module_frazil
    frazil("simulate", "--count", 1, "--box", 80, "--pixel-size", PIXEL, "--bfactor", 600, "--out", "sim")
    truth = mrcfile.read(frazil.folder / "sim/truth.mrc")
    rng = np.random.default_rng(1)
    for half in (1, 2):
        noise = rng.standard_normal(truth.shape, np.float32)
        mrcfile.write(
            frazil.folder / f"a_half{half}.mrc", truth + 0.08 * truth.max() * noise, voxel_size=PIXEL
        )
    frazil("postprocess", *HALVES, "--out", "post")
    return frazil


def compare_with_relion(frazil, relion, pixel_size, *flags):
    """Frazil's results are in the folder post. RELION gets the same half maps and mask."""
    results = frazil.results("post")
    # Left alone, RELION fits and keeps the shells beyond the resolution too.
    fit = (
        "--auto_bfac",
        "--autob_highres",
        0.9999 * results["resolution"],
        "--low_pass",
        results["resolution"],
    )
    arguments = ("--i", "a_half1.mrc", "--mask", "post/mask.mrc", "--angpix", pixel_size, "--o", "./theirs")
    relion("relion_postprocess", *arguments, *fit, *flags, cwd=frazil.folder)
    ours, theirs = (read_star(frazil.folder / name) for name in ("post/fsc.star", "theirs.star"))
    for label, tolerance in CURVES.items():
        assert numbers(ours["fsc"], label) == pytest.approx(numbers(theirs["fsc"], label), abs=tolerance)
    resolution, bfactor = numbers(theirs["general"], "rlnFinalResolution", "rlnBfactorUsedForSharpening")[0]
    shell = float(theirs["fsc"]["rlnResolution"][1])
    assert 1 / results["resolution"] == pytest.approx(1 / resolution, abs=shell)
    assert results["bfactor"] == pytest.approx(bfactor, rel=0.1)
    maps = [mrcfile.read(frazil.folder / name).ravel() for name in ("post/sharpened.mrc", "theirs.mrc")]
    assert np.corrcoef(maps)[0, 1] > 0.99


def test_agrees_with_relion_on_simulated_half_maps(done, relion):
    compare_with_relion(done, relion, PIXEL)


def test_agrees_with_relion_on_real_half_maps(frazil, relion, data):
    copy_for_relion(data / "betagal/posed.star", frazil.folder, "betagal")
    for half in (1, 2):
        flags = ("--sym", "D2", "--ctf", "--subset", half, "--o", f"a_half{half}.mrc")
        relion("relion_reconstruct", "--i", "betagal/posed.star", *flags, cwd=frazil.folder)
    frazil("postprocess", *HALVES, "--out", "post")
    compare_with_relion(frazil, relion, 3.54)


def write_mtf(path, values):
    frequencies = np.linspace(0, 0.5, len(values))
    columns = {"rlnResolutionInversePixel": frequencies, "rlnMtfValue": values}
    write_star(path, {"mtf": {label: list(map(str, column)) for label, column in columns.items()}})


def test_the_mtf_of_finer_detector_pixels_acts_as_in_relion(done, frazil, relion):
    for half in done.folder.glob("a_half?.mrc"):
        (frazil.folder / half.name).symlink_to(half)
    write_mtf(frazil.folder / "mtf.star", np.exp(-np.linspace(0, 2, 50)))
    frazil("postprocess", *HALVES, "--mtf", "mtf.star", "--mtf-pixel-size", 1.5, "--out", "post")
    assert frazil.results("post")["bfactor"] > done.results("post")["bfactor"] + 50  # Less decay is left.
    compare_with_relion(frazil, relion, PIXEL, "--mtf", "mtf.star", "--mtf_angpix", 1.5)


def test_an_mtf_that_reaches_zero_is_refused(done):
    write_mtf(done.folder / "zero.star", [1, 0.5, 0])
    message = done.refuses("postprocess", *HALVES, "--mtf", "zero.star", "--out", "zero")
    assert "zero.star" in message
    assert "rlnMtfValue" in message


def test_the_xml_holds_the_corrected_curve(done):
    points = ElementTree.parse(done.folder / "post/fsc.xml").getroot().findall("coordinate")
    written = np.array([[float(point.findtext(axis)) for axis in "xy"] for point in points])
    curve = read_star(done.folder / "post/fsc.star")["fsc"]
    assert written == pytest.approx(
        numbers(curve, "rlnResolution", "rlnFourierShellCorrelationCorrected"), abs=1e-5
    )
    assert written[-1, 0] == pytest.approx(0.5 / PIXEL)


def test_the_report_has_every_figure(done):
    page = (done.folder / "post/report.html").read_text()
    for title in (
        "Fourier shell correlation",
        "Directional FSC",
        "Guinier plot",
        "Unsharpened map",
        "Mask, z",
    ):
        assert title in page


def test_a_calibrated_pixel_size_scales_the_resolution(done):
    flags = ("--half-a", "post", "--half-b", "post", "--mask", "post")
    done("postprocess", *flags, "--pixel-size", 1.02 * PIXEL, "--bfactor", -100, "--out", "calibrated")
    assert done.results("calibrated")["resolution"] == pytest.approx(
        1.02 * done.results("post")["resolution"]
    )
    assert done.results("calibrated")["bfactor"] == -100


def test_a_mask_on_another_grid_is_resampled(done):
    mask = mrcfile.read(done.folder / "post/mask.mrc")
    mrcfile.write(done.folder / "coarse.mrc", np.pad(mask[::2, ::2, ::2], 4), voxel_size=2 * PIXEL)
    done("postprocess", *HALVES, "--mask", "coarse.mrc", "--out", "coarse")
    assert np.abs(mrcfile.read(done.folder / "coarse/mask.mrc") - mask).mean() < 0.005


def test_noise_is_called_noise(frazil):
    for half in (1, 2):
        noise = np.random.default_rng(half).standard_normal((32, 40, 48), np.float32)
        mrcfile.write(frazil.folder / f"a_half{half}.mrc", noise, voxel_size=PIXEL)
    frazil("postprocess", *HALVES, "--out", "post")
    assert frazil.results("post")["resolution"] > 30
    assert "probably noise" in (frazil.folder / "post/report.html").read_text()


def test_a_dip_of_the_fsc_is_not_called_noise(frazil):
    box = 48
    radius = np.rint(np.sqrt(sum(k**2 for k in np.meshgrid(*[np.fft.fftfreq(box, 1 / box)] * 3))))
    shared, *own = np.fft.fftn(np.random.default_rng(1).standard_normal((3, box, box, box)), axes=(1, 2, 3))
    for half, sign in ((1, 1), (2, -1)):
        spectrum = np.where(radius == 4, sign, radius <= 12) * shared + 0.7 * own[half - 1]
        values = np.fft.ifftn(spectrum).real.astype(np.float32)
        mrcfile.write(frazil.folder / f"a_half{half}.mrc", values, voxel_size=PIXEL)
    mrcfile.write(frazil.folder / "all.mrc", np.ones((box,) * 3, np.float32), voxel_size=PIXEL)
    frazil("postprocess", *HALVES, "--mask", "all.mrc", "--out", "post")
    report = (frazil.folder / "post/report.html").read_text()
    assert "probably noise" not in report
    assert 12 < box * PIXEL / float(re.search(r"agree again out to ([\d.]+) Å", report)[1]) < 13


@pytest.mark.parametrize(
    ("flag", "spoil", "words"),
    [
        ("--half-b", lambda half: half, "identical"),
        ("--half-b", lambda half: half[8:], "80 × 80 × 72"),
        ("--half-b", lambda half: np.where(half == half.max(), np.nan, half), "NaN"),
        ("--half-b", np.zeros_like, "every voxel"),
        ("--mask", np.zeros_like, "empty"),
        ("--mask", lambda half: half / half.std(), "between 0 and 1"),
    ],
)
@pytest.mark.filterwarnings("ignore:Data array contains NaN")
def test_bad_maps_are_refused_by_name(done, frazil, flag, spoil, words):
    mrcfile.write(
        frazil.folder / "bad.mrc", spoil(mrcfile.read(done.folder / "a_half1.mrc")), voxel_size=PIXEL
    )
    flags = {
        "--half-a": done.folder / "a_half1.mrc",
        "--half-b": done.folder / "a_half2.mrc",
        flag: "bad.mrc",
    }
    message = frazil.refuses(
        "postprocess", *(word for pair in flags.items() for word in pair), "--out", "post"
    )
    assert "bad.mrc" in message
    assert words in message
    assert not list(frazil.folder.glob("post/*.mrc"))
