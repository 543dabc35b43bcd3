"""The benchmark's own measures, on which every published figure rests."""

import subprocess
import sys

import mrcfile
import numpy as np
import pytest
from scipy import ndimage

from files import read_map, write_star
from measure import CommandError, measure
from results import Row
from scoring import Reference, share_of_poses_within


def test_scoring_agrees_with_the_independent_tool(data, tmp_path):
    tool = data.parent / "tools/score-map"
    if not tool.exists():
        pytest.skip("there is no tools/score-map beside the public data")
    reference = read_map(data / "betagal/reference.mrc")
    moved = ndimage.shift(ndimage.rotate(reference.values, 5, reshape=False), (1.3, -0.5, 0))
    noise = np.random.default_rng(1).normal(scale=0.12 * moved.max(), size=moved.shape)
    mrcfile.write(tmp_path / "map.mrc", (moved + noise).astype(np.float32), voxel_size=reference.pixel_size)
    theirs = subprocess.check_output(
        [sys.executable, tool, tmp_path / "map.mrc", data / "betagal/reference.mrc"]
    )
    ours = Reference(data / "betagal/reference.mrc").resolution(tmp_path / "map.mrc")
    assert ours > 2.1 * reference.pixel_size
    assert ours == pytest.approx(float(theirs.split()[0]), rel=0.01)


def test_poses_are_matched_by_name_and_up_to_symmetry(tmp_path):
    def table(name, *rows):
        labels = ("rlnImageName", "rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")
        columns = zip(*(row.split() for row in rows), strict=True)
        write_star(tmp_path / name, {"particles": dict(zip(labels, columns, strict=True))})
        return tmp_path / name

    truth = table("truth.star", *(f"{i}@s.mrcs {10 * i} 50 70" for i in (1, 2, 3, 4)))
    found = table("found.star", "03@x/s.mrcs 30 50 250", "02@x/s.mrcs 200 50 70", "01@x/s.mrcs 10 59 70")
    assert share_of_poses_within(10, found, truth, "C1") == 0.25
    assert share_of_poses_within(10, found, truth, "D2") == 0.5


def test_memory_is_the_commands_own_and_a_failure_shows_its_output(tmp_path):
    ballast = np.ones(50_000_000)
    cost = measure([sys.executable, "-c", "b'x' * 100_000_000"], tmp_path, tmp_path / "log")
    assert 100e6 < cost.peak_bytes < 150e6 < ballast.nbytes
    with pytest.raises(CommandError, match="no luck"):
        measure([sys.executable, "-c", "raise SystemExit('no luck')"], tmp_path, tmp_path / "log")


@pytest.mark.parametrize(("value", "missed"), [(7.7, False), (7.701, True), (float("nan"), True)])
def test_a_floor_is_judged_before_rounding(value, missed):
    assert Row("resolution", "Å", value, at_most=7.7).line().endswith("MISSED" if missed else "met")
