"""The projects that releases wrote, in tests/fixtures, must open in every later version."""

import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from queues import until
from served import Site

from files import read_star

ARCHIVES = sorted((Path(__file__).resolve().parents[1] / "fixtures").glob("project-*.tar.xz"))
MADE_IN = "/tmp/frazil-fixture"
JOBS = [
    ("J1", "simulate", "done"),
    ("J2", "select", "done"),
    ("J3", "select", "failed"),
    ("J4", "simulate", "cancelled"),
    ("J5", "refine", "interrupted"),
    ("J6", "live", "interrupted"),
    ("J7", "train-picker", "done"),
    ("J8", "subset", "queued"),
]


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def lab(request, real_lab):
    """Unpacks an archive as if it had been written here, and Frazil had then been upgraded."""
    base = real_lab.base
    shutil.rmtree(real_lab.root)

    def relinked(entry, folder):
        target = entry.linkname.replace(MADE_IN, str(base))
        return tarfile.tar_filter(entry, folder).replace(linkname=target, uid=None, gid=None, deep=False)

    with tarfile.open(request.param) as archive:
        archive.extractall(base, filter=relinked)
    for file in base.rglob("*.json"):
        file.write_bytes(file.read_bytes().replace(MADE_IN.encode(), os.fsencode(base)))
    return real_lab


def count_particles(lab, job):
    return len(read_star(lab.root / job / "particles.star")["particles"]["rlnImageName"])


def test_its_jobs_are_listed_with_their_notes_and_logs(lab):
    jobs = lab.json("jobs")
    assert [(job["id"], job["type"], job["state"]) for job in jobs] == JOBS
    assert (jobs[0]["title"], jobs[0]["notes"], jobs[0]["tags"]) == (
        "Particles",
        "At 12 Å.",
        ["made", "small"],
    )
    assert "rlnAbsent" in jobs[2]["failure"]["cause"]
    assert jobs[7]["parents"] == ["J2"]
    assert "lane here" in lab("log", "J2").stdout
    assert "Iteration 1" in lab("log", "J5").stdout
    assert "cluster" in lab("lanes").stdout


def test_its_index_is_harmless(lab):
    (old,) = lab.home.glob("index/*")
    listed = lab.json("jobs")
    # An index is named after the project's path.
    new = until(lambda: lab("jobs") and set(lab.home.glob("index/*")) - {old}).pop()
    with closing(sqlite3.connect(old)) as index:
        assert index.execute("pragma integrity_check").fetchone() == ("ok",)
    old.replace(new)
    assert lab.json("jobs") == listed


def test_its_account_signs_in_and_its_queue_goes_on(lab):
    lab.frazil.folder = lab.base
    site = Site(lab.frazil)
    lab.frazil.folder = lab.root
    admin = site.sign_in("admin")
    assert admin("GET", "/projects/P1")["title"] == "Kept"
    assert admin.settled("/projects/P1/jobs/J8")["state"] == "done"
    assert count_particles(lab, "J8") == 30
    assert [admin("GET", f"/projects/P1/jobs/{job[0]}")["state"] for job in JOBS[:7]] == [
        job[2] for job in JOBS[:7]
    ]
    assert admin("GET", "/projects/P1/live/J6")["movies"] == 1
    assert [lab.causes(job) for job in ("J2", "J3", "J4")] == [["done"], ["failed"], ["cancelled"]]


def retry_flags(lab, job):
    """A checkpoint is for the version that made it. Any other must say so, and offer a fresh start."""
    if lab.frazil.record(job)["program_version"] == lab("--version").stdout.split()[1]:
        return []
    assert "version" in lab("retry", job, status=2).stderr
    return ["--afresh"]


def test_its_refinement_goes_on_from_the_checkpoint(lab):
    flags = retry_flags(lab, "J5")
    lab("retry", "J5", *flags)
    assert flags or sum(step.startswith("Iteration 1,") for step in lab.frazil.steps("J5")) == 1
    assert count_particles(lab, "J5") == 64
    lab("postprocess", "--half-a", "J5", "--half-b", "J5")
    assert lab.job("J9")["parents"] == ["J5"]


def test_its_session_goes_on_and_corrects_no_movie_twice(lab):
    before = lab.json("steer", "J6")
    assert (before["movies"], before["paused"]) == (1, True)
    flags = retry_flags(lab, "J6")
    session = lab.start("retry", "J6", *flags)
    until(lambda: session.poll() is not None or lab.json("steer", "J6")["phase"] != before["phase"])
    lab("steer", "J6", "--resume", "--finish")
    lab.frazil.finish(session)
    assert flags or count_particles(lab, "J6") == before["particles"] > 0
    assert len(list(lab.root.glob("J6/session/movies/*/record.json"))) == 1


def test_new_jobs_take_its_picker_and_its_workflow(lab):
    lab("pick", "--micrographs", "J6/micrographs.star", "--picker", "J7")
    assert lab.frazil.results("J9")["diameter"] == 125
    lab("workflow", "apply", "chain.toml", "--particles", "J1")
    assert [count_particles(lab, job) for job in ("J10", "J11")] == [50, 30]
