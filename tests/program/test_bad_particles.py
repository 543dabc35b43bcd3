"""Every job that takes particles answers bad ones in the same way."""

import re
import resource
import struct

import numpy as np
import pytest
from made_particles import COUNT, MadeParticles

from files import read_star

# Each job, with what it needs besides --particles and --out. The folder holds map.mrc.
JOBS = {
    "classify-2d": [],
    "align-map": ["--map", "map.mrc", "--symmetry", "C2"],
    "edit-map": ["--map", "map.mrc", "--flip-hand"],
    "import": [],
    "ab-initio": ["--starts", "1", "--resolution", "15"],
    "reconstruct": [],
    "downsample": ["--box", "16"],
    "recentre": [],
    "refine-heterogeneous": ["--map", "map.mrc", "--decoys", "1"],
    "refine": ["--map", "map.mrc"],
}


@pytest.fixture(params=JOBS)
def command(request):
    return [request.param, "--particles", "particles.star", *JOBS[request.param], "--out", "job"]


@pytest.fixture
def made(tmp_path):
    return MadeParticles(tmp_path)


@pytest.fixture
def refused(frazil, command):
    """Expects exit status 2, a line with the file and these words, a remedy, and no results."""

    def check(file, *words):
        found = re.search(r"^frazil: (.*)\n(.+)$", frazil.refuses(*command), re.MULTILINE)
        assert found, "no cause and remedy"
        assert found[1].split(": ")[0].endswith(file)
        for word in words:
            assert word in found[1]
        assert not [*frazil.folder.glob("job/*.star"), *frazil.folder.glob("job/*.mrc")]

    return check


@pytest.mark.parametrize("size", [0, 500, 100_000])
def test_a_truncated_stack(made, refused, size):
    made.write().stack.write_bytes(made.stack.read_bytes()[:size])
    refused("stack.mrcs", "truncated", f"has {size}")


def test_a_missing_stack_lists_the_places_tried(made, refused):
    made.write().stack.unlink()
    refused("particles.star", "missing", str(made.stack), str(made.folder.parent / "Extract/stack.mrcs"))


def test_an_index_past_the_end(made, refused):
    made.rows["rlnImageName"][6] = f"{COUNT + 1}@Extract/stack.mrcs"
    made.write()
    refused("particles.star", "row 7", f"image {COUNT + 1}", "stack.mrcs", f"holds only {COUNT}")


def test_an_index_of_zero(made, refused):
    made.rows["rlnImageName"][0] = "0@Extract/stack.mrcs"
    made.write()
    refused("particles.star", "row 1", "counted from 1")


@pytest.mark.parametrize("label", ["rlnDefocusU", "rlnDefocusV", "rlnDefocusAngle"])
def test_missing_defocus(made, refused, label):
    del made.rows[label]
    made.write()
    refused("particles.star", "defocus is missing", label)


@pytest.mark.parametrize("defocus", [0, 1.5])
def test_defocus_that_is_zero_or_in_microns(made, refused, defocus):
    made.rows["rlnDefocusU"] = made.rows["rlnDefocusV"] = [defocus] * COUNT
    made.write()
    refused("particles.star", "no usable defocus")


@pytest.mark.parametrize("shape", [(32, 32, 2**28), (2**19, 2**19, 1), (2**31 - 1,) * 3])
def test_a_header_that_claims_a_terabyte(made, refused, shape):
    with made.write().stack.open("r+b") as stack:
        stack.write(struct.pack("<3i", *shape))
    refused("stack.mrcs", "header implies", " × ".join(map(str, shape)))


@pytest.mark.parametrize("left", ["labels", "block", "nothing"])
def test_an_empty_table(made, refused, left):
    made.rows = {label: [] for label in made.rows} if left == "labels" else {}
    made.write()
    if left == "nothing":
        made.star.write_text("")
    refused("particles.star", "is empty")


@pytest.mark.parametrize(
    ("label", "value", "words"),
    [
        ("rlnVoltage", 300000, "in kV"),
        ("rlnImagePixelSize", 0, "in Å"),
        ("rlnAmplitudeContrast", 10, "fraction"),
    ],
)
def test_optics_in_the_wrong_unit(made, refused, label, value, words):
    made.optics[label] = [value]
    made.write()
    refused("particles.star", label, words)


def test_a_box_that_the_stack_does_not_have(made, refused):
    made.optics["rlnImageSize"] = [64]
    made.write()
    refused("stack.mrcs", "32 × 32", "box of 64")


def test_a_value_that_is_no_number(made, refused):
    made.rows["rlnDefocusV"][2] = "14500,5"
    made.write()
    refused("particles.star", "rlnDefocusV in row 3", "14500,5")


def test_a_map_in_place_of_the_table(made, refused):
    made.write().star.write_bytes(made.stack.read_bytes())
    refused("particles.star", "an MRC file")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_particles_holding_nan_are_set_aside_and_counted(made, frazil, command):
    made.images[3, 5, 5] = np.nan
    made.images[8, -1, -1] = np.inf
    made.rows["rlnDefocusU"][20] = "nan"
    made.write()
    assert "3 particles hold NaN" in frazil(*command).stderr
    assert (frazil.results("job")["particles"], frazil.results("job")["set_aside"]) == (COUNT - 3, 3)
    rejected = read_star(made.folder / "job/rejected.star")["particles"]
    assert rejected["rlnImageName"] == [made.rows["rlnImageName"][row] for row in (3, 8, 20)]
    assert rejected["frazilRejection"] == ["pixels_not_finite"] * 2 + ["values_not_finite"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nothing_but_nan(made, refused):
    made.images[:, 0, 0] = np.nan
    made.write()
    refused("particles.star", "every particle holds NaN")


def test_a_full_disk_leaves_no_half_written_output(made, frazil, command):
    """A limit on the size of files stands in for the disk. Once it is lifted, the same command succeeds."""
    limit = 100_000
    made.rows["note"] = ["x" * (2 * limit // COUNT)] * COUNT
    made.write()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "cannot be written" in frazil(*command, status=1, preexec_fn=limit_files).stderr
    assert frazil.record("job")["state"] == "failed"
    left = [file for file in (made.folder / "job").rglob("*") if file.is_file()]
    assert not [file for file in left if file.suffix in (".star", ".mrc") or file.stat().st_size == limit]
    frazil(*command)
    assert frazil.results("job")["particles"] == COUNT
