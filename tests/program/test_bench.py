"""The benchmark's own measures, on which every published figure rests."""

import subprocess
import sys

import mrcfile
import numpy as np
import pytest
from scipy import ndimage

from files import read_map, write_star
from harness import cost_rows
from measure import CommandError, Cost, measure
from relion import LongRun
from results import Row
from scoring import Reference, best_choice_drops, images, share_of_poses_within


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


def test_the_search_finds_any_orientation_hand_and_magnification(data, tmp_path):
    reference = Reference(data / "betagal/reference.mrc")
    values, pixel = reference.map.values, reference.map.pixel_size
    turned = ndimage.rotate(ndimage.rotate(values, 50, reshape=False), 110, axes=(0, 2), reshape=False)
    noisy = turned + np.random.default_rng(1).normal(scale=0.25 * values.max(), size=values.shape)
    hidden = np.roll(noisy[:, ::-1], (3, -2), (0, 2)).astype(np.float32)
    mrcfile.write(tmp_path / "map.mrc", hidden, voxel_size=1.02 * pixel)
    # What tools/score-map --search gives for this map.
    assert reference.resolution(tmp_path / "map.mrc", search=True) == pytest.approx(12.50, rel=0.01)
    assert reference.resolution(tmp_path / "map.mrc") > 20


def test_the_best_choice_of_classes_is_exact(tmp_path):
    # Taking the purest classes first would need all three to keep six of the ten good ones.
    members = {"1": "ggx", "2": "gggxx", "3": "gggxxx", "4": "ggxxxx"}
    rows = [(number, kind) for number, kinds in members.items() for kind in kinds]
    table = {"rlnImageName": [f"{i + 1}@s.mrcs" for i in range(len(rows))]}
    table |= dict(zip(("rlnClassNumber", "kind"), zip(*rows, strict=True), strict=True))
    write_star(tmp_path / "classes.star", {"particles": table})
    good = images(tmp_path / "classes.star", kind="g")
    assert [best_choice_drops(tmp_path / "classes.star", good, share) for share in (0.6, 1)] == [0.5, 0]


def test_a_stopped_peer_gives_a_lower_bound(tmp_path):
    script = "import time; print('Expectation iteration 3 of 25', flush=True); time.sleep(600)"
    run = LongRun(tmp_path, measure([sys.executable, "-c", script], tmp_path, tmp_path / "log.txt", limit=2))
    time, _, ratio = cost_rows([Cost(0.05, 1)], run.cost, 40, run.reached)
    assert "stopped in iteration 3 of 25" in time.line()
    assert "> " in ratio.line()
    assert not ratio.missed
    assert not measure([sys.executable, "-c", ""], tmp_path, tmp_path / "log.txt", limit=600).stopped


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
