"""`live` on a folder that behaves as badly as real ones do. test_api_live.py has the queue and the routes."""

import os
import signal
import time
from pathlib import Path

import mrcfile
import numpy as np
import pytest
from emulated_gpus import Card, Process
from queues import until
from sessions import Session, simulate_movies

from files import numbers
from scoring import Reference


@pytest.fixture(scope="module")
def made(module_frazil):
    return simulate_movies(module_frazil, 6)


def assert_each_once(session, names):
    micrographs, particles = session.rows("micrographs.star"), session.rows("extracted.star")
    movies = [Path(name).relative_to(session.scope) for name in micrographs["rlnMicrographMovieName"]]
    assert sorted(map(str, movies)) == sorted(names)
    assert set(particles["rlnMicrographName"]) == set(micrographs["rlnMicrographName"])
    assert (
        len(set(particles["frazilUid"])) == len(set(particles["rlnImageName"])) == len(particles["frazilUid"])
    )


def test_each_movie_is_taken_once_through_every_mishap(frazil, made):
    movies, gain = made
    session = Session(frazil, gain="scope/gain.mrc", until="particles", keep_outliers="yes", patience=600)
    session.put(movies[0], "GridSquare_1/Data/first.tiff")
    mrcfile.write(session.scope / "GridSquare_1/Data/first.mrc", np.ones((64, 64), np.float32))
    session.start().until(lambda now: "Waiting for the gain" in (now["problem"] or ""), movies=0, backlog=1)

    session.put(gain, "gain.mrc")
    whole = movies[1].read_bytes()
    (session.scope / "growing.tiff").write_bytes(whole[: len(whole) // 2])
    (session.scope / "corrupt.tiff").write_bytes(b"II*\0" + bytes(range(256)))
    session.put(movies[2], "renamed.tiff.part")
    session.put(movies[3], "temporary.tiff")
    session.until(movies=2, backlog=2)

    (session.scope / "growing.tiff").write_bytes(whole)
    (session.scope / "renamed.tiff.part").rename(session.scope / "renamed.tiff")
    (session.scope / "temporary.tiff").rename(session.scope / "final.tiff")
    session.scope.rename(frazil.folder / "away")
    session.until(lambda now: "cannot be read" in (now["problem"] or ""))
    batches = len(list(session.folder.glob("session/movies/*/record.json")))
    (frazil.folder / "away").rename(session.scope)
    session.put(movies[4], "GridSquare_2/Data/first.tiff")
    os.utime(session.scope / "GridSquare_2/Data/first.tiff", (1e9, 1e9))
    until(lambda: len(list(session.folder.glob("session/movies/*/motion"))) > batches, session.said)

    session.kill()
    session.put(movies[5], "late.tiff")
    session.steer("--finish")
    session.start().end()

    names = ["growing.tiff", "renamed.tiff", "final.tiff", "late.tiff"]
    names += [f"GridSquare_{square}/Data/first.tiff" for square in (1, 2)]
    assert_each_once(session, names)
    assert sorted(session.corrections()) == sorted([*names, "temporary.tiff"])
    assert [one["name"] for one in session.steer()["set_aside"]] == ["corrupt.tiff"]
    assert frazil.record("live")["incidents"] == []
    assert not list(session.folder.glob("J*"))
    assert "corrupt.tiff" in (session.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.full
def test_changes_apply_to_earlier_movies_and_a_pause_holds_new_ones(frazil, made):
    movies, gain = made
    session = Session(frazil, until="particles", keep_outliers="yes", finish_after=4)
    for movie in movies[:3]:
        session.put(movie, movie.name)
    session.start().until(movies=3, unpicked=0)

    # No gain was named. One that turns up has the movies corrected again.
    session.put(gain, "K3_gain.mrc")
    until(lambda: len(session.corrections()) == 6, session.said)
    revision = session.steer()["revision"]
    session.steer("--max-ice", 100)  # A later revision has all that was recorded.
    session.until(lambda now: now["revision"] > revision)
    before = session.until(movies=3, accepted=3, unpicked=0)

    defoci = np.sort(numbers(session.rows("session/movies.star"), "rlnDefocusU").ravel())
    session.steer("--max-defocus", defoci[1:].mean())
    fewer = session.until(accepted=2, rejected=1)["particles"]
    assert 0 < fewer < before["particles"]
    session.steer("--clear", "max-defocus", "--spacing", 400)
    assert session.until(lambda now: now["particles"] < fewer, accepted=3, unpicked=0)["particles"] > 0
    assert "rlnNothing" in frazil.refuses("steer", "live", "--where", "rlnNothing > 1")
    assert "--min-defocus" in frazil.refuses("steer", "live", "--min-defocus", 2, "--max-defocus", 1)

    session.steer("--pause")
    session.until(phase="paused")
    for movie in movies[3:5]:
        session.put(movie, movie.name)
    session.until(backlog=2)
    time.sleep(3)
    assert session.steer()["movies"] == 3
    session.steer("--resume")
    session.end()
    assert_each_once(session, [movie.name for movie in movies[:4]])
    assert "has finished" in frazil.refuses("steer", "live", "--pause")


def test_a_mistake_is_refused_at_once_and_waiting_is_no_stall(frazil):
    assert "--cs" in frazil.refuses("live", "--watch", ".", "--out", "live")
    assert "is no folder" in frazil.refuses("live", "--watch", "absent", "--cs", 2.7, "--out", "live")
    assert "no live session" in frazil.refuses("steer", ".")
    session = Session(frazil, stall_timeout=2).start()
    session.until(phase="watching")
    time.sleep(3)
    session.process.send_signal(signal.SIGTERM)
    session.end(status=1)
    assert (frazil.record("live")["state"], frazil.record("live")["incidents"]) == ("interrupted", [])


@pytest.mark.full
def test_a_mistake_that_the_first_movie_shows_leaves_the_folder_usable(frazil, made):
    session = Session(frazil, voltage=None)
    session.put(made[0][0], "one.tiff")
    session.start().end(status=2)
    assert "--voltage" in session.said()
    Session(frazil, until="micrographs", finish_idle=0.01).start().end()
    assert frazil.results("live")["micrographs"] == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("is_busy", [False, True])
def test_movies_take_a_gpu_but_never_wait_for_one(frazil, made, gpus, is_busy):
    machine = gpus(Card(processes=[Process(os.getpid())] if is_busy else []))
    session = Session(frazil, machine.env, until="micrographs", finish_after=1)
    session.put(made[0][0], "one.tiff")
    session.start().end()
    assert frazil.record("live/session/movies/000001/motion")["device"] == ("cpu" if is_busy else "gpu")
    assert bool(machine.kernels(machine.cards[0])) != is_busy


@pytest.mark.unsanitized
def test_ctrl_c_leaves_a_current_map_and_the_same_command_goes_on(frazil):
    size = ("--width", 384, "--height", 384, "--pixel-size", 5, "--frames", 4, "--bfactor", 900)
    movies, gain = simulate_movies(frazil, 3, size)
    session = Session(frazil, gain=gain, pixel_size=5, symmetry="D4", keep_outliers="yes")
    for movie in movies[:2]:
        session.put(movie, movie.name)
    early = session.start().until(lambda now: now["map"])
    until(lambda: "resolution" in frazil.results("live"))
    frazil("subset", "--particles", "live", "--count", 50, "--out", "meanwhile")
    assert "is needed" in frazil.refuses("delete", "J2", cwd=session.folder)
    session.process.send_signal(signal.SIGINT)
    session.end(status=1)
    assert "rlnAngleRot" in session.rows("particles.star")
    assert (session.folder / "map.mrc").read_bytes() == (
        session.folder / session.steer()["map"] / "map.mrc"
    ).read_bytes()
    assert "Resolution against time" in (session.folder / "report.html").read_text(encoding="utf-8")

    session.put(movies[2], movies[2].name)
    session.steer("--finish")
    session.start().end()
    last = session.steer()
    assert last["phase"] == "finished"
    assert last["history"][0] == early["history"][0]
    assert last["picking"] != "blobs"
    assert len(session.corrections()) == len(set(session.rows("particles.star")["rlnMicrographName"])) == 3
    truth = Reference(frazil.folder / "data/made/truth.mrc")
    assert truth.resolution(session.folder / "map.mrc", search=True) < 18


@pytest.mark.full
def test_kills_at_any_moment_lose_and_repeat_nothing(frazil, made):
    movies, gain = made
    session = Session(frazil, gain=gain, diameter=None, until="classes", keep_outliers="yes", finish_after=12)
    names = [f"{number}.tiff" for number in range(12)]
    for number, name in enumerate(names):
        session.put(movies[number % len(movies)], name)
    for job in (
        "cameras/*/import",
        "movies/*/motion",
        "movies/*/ctf",
        "picks/*/pick",
        "picks/*/extract",
        "../J1",
    ):
        session.start()
        until(lambda job=job: any(session.folder.glob(f"session/{job}")), session.said)
        session.kill()
    session.start().end()
    assert_each_once(session, names)
    assert sorted(session.corrections()) == sorted(names)
    assert frazil.results(f"live/{session.steer()['classes']}")["particles"] == session.steer()["particles"]


@pytest.mark.full
def test_a_micrograph_that_cannot_be_picked_takes_no_others_with_it(frazil, made):
    session = Session(frazil, gain=made[1], until="particles", keep_outliers="yes")
    for movie in made[0][:3]:
        session.put(movie, movie.name)
    session.start().until(movies=3, unpicked=0)
    (session.folder / session.rows("session/movies.star")["rlnMicrographName"][0]).write_bytes(b"spoilt")
    session.steer("--spacing", 200, "--finish")
    session.end()
    assert len(set(session.rows("extracted.star")["rlnMicrographName"])) == 2
