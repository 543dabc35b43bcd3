"""test_demo.py runs `auto` from movies."""

import os
import signal
import time

import pytest

from files import read_star
from scoring import Reference

APOFERRITIN = ("--pixel-size", 1.5, "--voltage", 300, "--cs", 0.001, "--amplitude-contrast", 0.07)


def assert_no_structure(frazil, *flags):
    message = frazil("auto", *flags, "--out", "out", status=1).stderr
    assert "no structure emerged" in message
    assert not (frazil.folder / "out/map.mrc").exists()
    page = (frazil.folder / "out/report.html").read_text(encoding="utf-8")
    assert "Where the data failed" in page
    assert "<img" in page


@pytest.mark.parametrize("flags", [("--diameter", 130), ()])
def test_empty_ice_yields_no_map_and_says_so(frazil, flags):
    size = ("--count", 4, "--width", 1024, "--height", 1024, "--pixel-size", 2)
    frazil("simulate", "--kind", "micrographs", "--particles-per-image", 0, *size, "--out", "ice")
    assert_no_structure(frazil, "--micrographs", "ice", *flags)


@pytest.mark.unsanitized
def test_particles_of_pure_noise_yield_no_map(frazil):
    frazil("simulate", "--snr", 0, "--count", 250, "--box", 40, "--pixel-size", 5, "--out", "noise")
    assert_no_structure(frazil, "--particles", "noise", "--diameter", 130, "--symmetry", "D2")


def test_a_mistake_is_refused_and_leaves_the_folder_usable(frazil):
    assert "exactly one of" in frazil.refuses("auto", "--out", "out")
    size = ("--count", 1, "--width", 512, "--height", 512, "--particles-per-image", 0)
    frazil("simulate", "--kind", "micrographs", *size, "--out", "ice")
    flags = ("--micrographs", "ice/micrographs/*.mrc", "--diameter", 100, "--cs", 2.7)
    assert "--voltage" in frazil.refuses("auto", *flags, "--out", "out")
    assert_no_structure(frazil, *flags, "--voltage", 300)


@pytest.mark.unsanitized
def test_a_run_whose_last_refinement_was_a_plain_one_goes_on_with_it(frazil):
    """Older releases had no `refine-nonuniform`."""
    frazil(
        "simulate",
        "--count",
        160,
        "--box",
        28,
        "--pixel-size",
        7,
        "--snr",
        0.3,
        "--symmetry",
        "D4",
        "--out",
        "data",
    )
    command = ("auto", "--particles", "data", "--symmetry", "D4", "--diameter", 125, "--out", "out")
    process = frazil.start(*command, start_new_session=True)
    last = []
    while not last:
        assert process.poll() is None
        time.sleep(0.002)
        last = [
            file.parent
            for file in frazil.folder.glob("out/J*/job.json")
            if "refine-nonuniform" in file.read_text()
        ]
    os.killpg(process.pid, signal.SIGKILL)
    frazil.finish(process, status=None)
    flags = frazil.record(last[0])["command"][2:]
    frazil("refine", *flags, "--out", last[0].name, "--overwrite", cwd=frazil.folder / "out")
    frazil(*command)
    assert frazil.record(f"out/{frazil.results('out')['final_job']}")["type"] == "refine"


@pytest.mark.full
@pytest.mark.unsanitized
def test_real_picks_become_a_map(frazil, data):
    flags = ("--particles", data / "betagal/particles.star", "--diameter", 180, "--symmetry", "D2")
    frazil("auto", *flags, "--out", "out")
    reference = Reference(data / "betagal/reference.mrc")
    assert reference.resolution(frazil.folder / "out/map.mrc", search=True) < 8


@pytest.mark.unsanitized
def test_real_micrographs_become_a_near_atomic_map(frazil, data):
    flags = ("--micrographs", data / "apoferritin/micrographs/*.mrc", *APOFERRITIN)
    frazil("auto", *flags, "--diameter", 130, "--symmetry", "O", "--out", "out")
    rejected = read_star(frazil.folder / "out/J3/rejected.star")["micrographs"]["rlnMicrographName"]
    assert [name.rpartition("/")[2] for name in rejected] == ["apo_15.mrc"]
    drawing = ("--count", 1, "--box", 128, "--pixel-size", 1.5, "--bfactor", 40)
    frazil("simulate", "--model", data / "models/2w0o.pdb.gz", *drawing, "--out", "model")
    reference = Reference(frazil.folder / "model/truth.mrc")
    assert reference.resolution(frazil.folder / "out/map.mrc", search=True) < 3.9
    frazil("check-hand", "--map", "out", "--out", "helices")
    frazil("check-hand", "--map", "out", "--model", data / "models/2w0o.pdb.gz", "--out", "fitted")
    assert frazil.results("helices")["hand"] == frazil.results("fitted")["hand"] != "undecided"
