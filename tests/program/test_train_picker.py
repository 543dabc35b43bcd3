"""`train-picker` and `pick --picker`, on simulated micrographs with a third of their particles labelled."""

import json
import os
import signal
import struct
import time
import zlib

import numpy as np
import pytest
from made_micrographs import PLACES, MadeMicrographs

from files import numbers, read_star, write_star
from marks import COORDINATES, average_precision, match, read_marks, read_places, write_places

PIXEL = 5
HEADER, LAYERS = 48, 5  # bytes, and layers of 16 bytes


def simulate(frazil, out, pixel, side, *flags):
    size = ("--pixel-size", pixel, "--width", side, "--height", side - 40)
    frazil("simulate", "--kind", "micrographs", *size, *flags, "--out", out)
    return read_places(frazil.folder / out / "truth.star")


class Trained:
    def __init__(self, frazil):
        self.truth = simulate(frazil, "made", PIXEL, 360, "--count", 3)
        self.diameter = frazil.results("made")["diameter"]
        self.made = frazil.folder / "made"
        self.labels = {name: places[::3] for name, places in self.truth.items()}
        picks = write_places(frazil.folder / "labels.star", self.labels)
        self.command = ("train-picker", "--micrographs", self.made, "--picks", picks, "--steps", 200)
        self.stderr = frazil(*self.command, "--threads", 2, "--out", "picker").stderr
        self.results = frazil.results("picker")
        self.file = frazil.folder / "picker/picker.frazil"

    def score(self, job, marks=None, pixel=PIXEL):
        return match(read_places(job / "picks.star"), marks or self.truth, self.diameter / 4 / pixel)


@pytest.fixture(scope="module")
def trained(module_frazil):
    return Trained(module_frazil)


def test_unlabelled_particles_are_counted_and_picked(frazil, trained):
    assert "Warning" not in trained.stderr
    assert trained.results["diameter"] == pytest.approx(trained.diameter, rel=0.25)
    each = np.mean([len(places) for places in trained.truth.values()])
    assert trained.results["expected"] == pytest.approx(each, rel=0.35)
    report = (trained.file.parent / "report.html").read_text()
    assert all(words in report for words in ("Loss", "Precision against recall", "labels as dots"))
    frazil("pick", "--micrographs", trained.made, "--picker", trained.file.parent, "--out", "job")
    unlabelled = {name: places[1::3] for name, places in trained.truth.items()}
    assert trained.score(frazil.folder / "job", unlabelled).recall > 0.85
    assert trained.score(frazil.folder / "job").precision > 0.8


def test_it_picks_at_another_pixel_size_and_its_picks_go_on_as_others_do(frazil, trained):
    truth = simulate(frazil, "other", 3, 480, "--count", 1, "--seed", 7)
    frazil("pick", "--micrographs", "other", "--picker", trained.file, "--out", "job")
    found = trained.score(frazil.folder / "job", truth, 3)
    assert min(found.recall, found.precision) > 0.8
    assert frazil.results("job")["threshold"] == pytest.approx(trained.results["threshold"])
    higher = trained.results["threshold"] + 2
    frazil("filter-picks", "--picks", "job", "--min-score", higher, "--out", "kept")
    frazil("pick", "--micrographs", "other", "--picker", trained.file, "--threshold", higher, "--out", "few")
    assert (
        0 < frazil.results("kept")["picks"] == frazil.results("few")["picks"] < frazil.results("job")["picks"]
    )
    frazil("extract", "--micrographs", "other/true_micrographs.star", "--picks", "kept", "--out", "cut")
    assert frazil.results("cut")["particles"] == frazil.results("kept")["picks"]


def test_empty_ice_gives_few_picks(frazil, trained):
    flags = ("--pixel-size", PIXEL, "--width", 360, "--height", 320, "--particles-per-image", 0)
    frazil("simulate", "--kind", "micrographs", "--count", 1, *flags, "--out", "ice")
    frazil("pick", "--micrographs", "ice", "--picker", trained.file, "--out", "job")
    assert frazil.results("job")["picks"] < trained.results["expected"] / 3


def test_a_killed_run_on_one_thread_gives_the_same_picker(frazil, trained):
    command = (*trained.command, "--threads", 1, "--out", "job")
    process = frazil.start(*command, start_new_session=True)
    while not list(frazil.folder.glob("job/checkpoint*")):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    assert frazil.finish(process, status=None).returncode != 0
    assert "Resuming" in frazil(*command).stderr
    assert (frazil.folder / "job/picker.frazil").read_bytes() == trained.file.read_bytes()


def test_particles_teach_what_picks_at_their_refined_centres_do(frazil, trained):
    picks = write_places(
        frazil.folder / "picks.star", {name: at.round() for name, at in trained.labels.items()}
    )
    given = ("--micrographs", trained.made / "true_micrographs.star")
    frazil("extract", *given, "--picks", picks, "--box", 32, "--out", "cut")
    blocks = read_star(frazil.folder / "cut/particles.star")
    rows = blocks["particles"]
    rows["rlnCoordinateX"] = [str(x + 4) for x in numbers(rows, *COORDINATES)[:, 0]]
    rows["rlnOriginXAngst"], rows["rlnOriginYAngst"] = (
        [str(x)] * len(rows["rlnImageName"]) for x in (4 * PIXEL, 0)
    )
    write_star(frazil.folder / "shifted.star", blocks)
    for flag, file in ("particles", "shifted.star"), ("picks", picks):
        frazil("train-picker", *given, f"--{flag}", file, "--diameter", 150, "--steps", 3, "--out", flag)
    first, second = ((frazil.folder / job / "picker.frazil").read_bytes() for job in ("particles", "picks"))
    assert first == second


def test_labels_on_nothing_are_warned_of_and_a_bad_micrograph_is_set_aside(frazil):
    made = MadeMicrographs(frazil.folder, [f"{name}.mrc" for name in "abc"]).write()
    made.write_picks(np.random.default_rng(1).uniform(10, 270, (25, 2)))
    (frazil.folder / "c.mrc").write_bytes(b"no image")
    given = ("--micrographs", "micrographs.star", "--picks", "picks.star")
    done = frazil("train-picker", *given, "--diameter", 120, "--steps", 40, "--out", "job")
    assert "this picker is of no use" in done.stderr
    assert (frazil.results("job")["micrographs"], frazil.results("job")["set_aside"]) == (2, 1)


def test_labels_that_cannot_teach_are_refused(frazil):
    made = MadeMicrographs(frazil.folder).write()
    command = ("train-picker", "--micrographs", "micrographs.star", "--overwrite", "--out", "job")
    assert "exactly one of --picks and --particles" in frazil.refuses(*command)
    command = (*command, "--picks", "picks.star")
    made.optics["rlnMicrographPixelSize"] = [3]
    made.write_tables()
    assert "under five pixels" in frazil.refuses(*command, "--diameter", 12)
    made.write_picks(PLACES + 1000)
    assert "picks.star: only 0 of its particles" in frazil.refuses(*command, "--diameter", 60)
    made.write_picks(PLACES[:5])
    assert "picks.star: only 10 of its particles" in frazil.refuses(*command)


def test_inspect_describes_a_picker(frazil, trained):
    told = json.loads(frazil("inspect", trained.file, "--json").stdout)
    assert (told["format"], told["picker_version"], len(told["layers"])) == ("picker", 1, LAYERS)
    assert told["diameter_A"] == trained.results["diameter"]
    assert trained.file.stat().st_size == HEADER + 16 * LAYERS + 4 * told["n_weights"] + 4


def changed(data, offset, form, value):
    """With a checksum that fits."""
    body = bytearray(data[:-4])
    struct.pack_into(form, body, offset, value)
    return body + struct.pack("<I", zlib.crc32(body))


DAMAGE = {
    "cut short": lambda data: data[:-9],
    "is cut short": lambda data: data[:20],
    "past its checksum": lambda data: data + b"\0",
    "checksum does not match": lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    "version 2": lambda data: changed(data, 8, "<I", 2),
    "4000000000 layers": lambda data: changed(data, 12, "<I", 4_000_000_000),
    "out of range": lambda data: changed(data, 24, "<d", 1e-6),
    "layer 1 cannot be": lambda data: changed(data, HEADER + 12, "<i", 2**30),
    "layer 2 cannot be": lambda data: changed(data, HEADER + 24, "<i", 3),
    "NaN": lambda data: changed(data, 1000, "<f", np.nan),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_picker_is_refused(frazil, trained, cause):
    (frazil.folder / "bad").write_bytes(DAMAGE[cause](trained.file.read_bytes()))
    message = frazil.refuses("pick", "--micrographs", trained.made, "--picker", "bad", "--out", "job")
    assert "bad: " in message
    assert cause in message


def test_what_does_not_go_with_a_picker_is_refused(frazil, trained):
    command = ("pick", "--micrographs", trained.made, "--overwrite", "--out", "job", "--picker")
    assert "truth.mrc: is not a picker" in frazil.refuses(*command, trained.made / "truth.mrc")
    for flags in ("--low-pass", 20), ("--map", trained.made / "truth.mrc"):
        assert f"{flags[0]}: does not go with --picker" in frazil.refuses(*command, trained.file, *flags)


def test_a_gpu_trains_and_picks_as_the_cpu_does(frazil, gpus):
    made = MadeMicrographs(frazil.folder, ["a.mrc"]).write()
    made.write_picks(np.concatenate([PLACES, PLACES + 25]))
    machine, given = gpus(), ("--micrographs", "micrographs.star")
    for device in "cpu", "gpu":
        flags = ("--picks", "picks.star", "--diameter", 300, "--steps", 2, "--device", device)
        frazil("train-picker", *given, *flags, "--out", device, env=machine.env)
    worker = machine.log("launch")[-1].pid  # The self-tests ran before it.
    assert any({"MultiplyGathered", "AddGathered"} <= machine.kernels(card, worker) for card in machine.cards)
    # The last layer starts at zero, so all of it was learned.
    cpu, gpu = (np.fromfile(frazil.folder / job / "picker.frazil", "<f4")[-34:-2] for job in ("cpu", "gpu"))
    assert np.linalg.norm(gpu - cpu) < 0.02 * np.linalg.norm(cpu)


@pytest.mark.full
def test_a_gpu_picks_with_a_picker_as_the_cpu_does(frazil, trained, gpus):
    for device in "cpu", "gpu":
        flags = ("--picker", trained.file, "--device", device, "--out", device)
        frazil("pick", "--micrographs", trained.made, *flags, env=gpus().env)
    assert frazil.record("gpu")["device"] == "gpu"
    found = match(*(read_places(frazil.folder / job / "picks.star") for job in ("gpu", "cpu")), 1.5)
    assert min(found.recall, found.precision) > 0.98


def test_average_precision_counts_a_second_pick_and_a_missed_mark(tmp_path):
    rows = {"rlnMicrographName": ["a.mrc"] * 3 + ["b.mrc"], "rlnAutopickFigureOfMerit": list("1329")}
    rows |= {"rlnCoordinateX": ["50", "10", "11", "10"], "rlnCoordinateY": ["0"] * 4}
    write_star(tmp_path / "picks.star", {"particles": rows})
    marks = {"a": np.array([[10.0, 0], [50, 0], [90, 0]])}
    assert average_precision(tmp_path / "picks.star", marks, 5) == pytest.approx((1 + 2 / 3 + 0) / 3)


@pytest.mark.full
def test_five_real_micrographs_teach_more_than_blobs_know(frazil, data):
    optics = ("--pixel-size", 1.5, "--voltage", 300, "--cs", 0.001)
    frazil("import", "--micrographs", data / "apoferritin/micrographs/*.mrc", *optics, "--out", "raw")
    marks = read_marks(data / "apoferritin/picks")
    labels = write_places(
        frazil.folder / "labels.star", {name: marks.pop(name) for name in sorted(marks)[:5]}
    )
    frazil("train-picker", "--micrographs", "raw", "--picks", labels, "--out", "picker")
    frazil("pick", "--micrographs", "raw", "--picker", "picker", "--out", "learned")
    frazil(
        "pick", "--micrographs", "raw", "--diameter", 130, "--threshold", 0, "--margin", 0, "--out", "blobs"
    )
    learned, blobs = (
        average_precision(frazil.folder / job / "picks.star", marks, 20) for job in ("learned", "blobs")
    )
    assert learned > blobs
