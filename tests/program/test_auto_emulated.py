"""`auto` through the test-only driver, which is some twenty times slower than the CPU."""

import pytest
from emulated_gpus import Card

from scoring import Reference

# Blurred, so that the map falls short of Nyquist, where any two would agree, but still counts as a structure.
PARTICLES = ("--count", 160, "--box", 28, "--pixel-size", 7, "--snr", 0.3, "--bfactor", 3000)
MOVIES = ("--count", 2, "--width", 512, "--height", 512, "--pixel-size", 5, "--frames", 4, "--bfactor", 900)
ON_GPU = {
    "motion",
    "ctf",
    "pick",
    "classify-2d",
    "ab-initio",
    "refine-heterogeneous",
    "refine",
    "refine-nonuniform",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("kind", "size"), [("particles", PARTICLES), pytest.param("movies", MOVIES, marks=pytest.mark.full)]
)
def test_a_tiny_auto_matches_the_cpus_map_within_one_shell(frazil, gpus, kind, size):
    machine = gpus(Card())
    frazil("simulate", "--kind", kind, *size, "--symmetry", "D4", "--out", "data")
    for device in ("cpu", "gpu"):
        flags = (f"--{kind}", "data", "--symmetry", "D4", "--diameter", 125)
        frazil("auto", *flags, "--device", device, "--out", device, env=machine.env)

    steps = [frazil.record(step) for step in (frazil.folder / "gpu").glob("J*")]
    assert {step["device"] for step in steps if step["type"] in ON_GPU} == {"gpu"}
    assert {"Correlate32", "FitSlices", "InsertStamps"} <= machine.kernels(machine.cards[0])

    truth = Reference(frazil.folder / "data/truth.mrc")
    extent = truth.map.box * truth.map.pixel_size
    cpu, gpu = (extent / truth.resolution(frazil.folder / d / "map.mrc", search=True) for d in ("cpu", "gpu"))
    assert 0.3 * truth.map.box < cpu < truth.map.box // 2
    assert gpu == pytest.approx(cpu, abs=1)
