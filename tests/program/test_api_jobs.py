"""Jobs, their results and their events, through the API and the Python client."""

import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import mrcfile
import numpy as np
import pytest
from queues import NASTY
from served import TINY, events_of

from frazil import Client, FrazilError, JobFailedError, Map

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def token(site):
    return site.admin("POST", "/tokens", {"name": "tests"})["secret"]


@pytest.fixture(scope="module")
def project(site, token):
    return Client(site.url, token).create_project("Python")


@pytest.fixture(scope="module")
def simulated(project):
    return project.queue("simulate", count=np.int64(20), box=32, pixel_size=6).wait()


def address(job):
    return f"/projects/{job.project}/jobs/{job.id}"


def test_a_job_is_split_on_request_within_its_fence(project, simulated):
    split = project.queue("reconstruct", particles=f"{simulated.id}.truth", tasks=2, threads=1).wait()
    assert any("task 2 (" in line for line in split.log())
    with pytest.raises(FrazilError, match="needs a Slurm lane"):
        project.queue("reconstruct", particles=f"{simulated.id}.truth", nodes=2)


def test_the_example_in_the_manual_runs(site, token):
    example = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL)[1]
    given = {"FRAZIL_URL": site.url, "FRAZIL_TOKEN": token, "PYTHONPATH": str(REPOSITORY / "python")}
    said = subprocess.check_output([sys.executable, "-c", example], env=os.environ | given, text=True)
    first, second = re.fullmatch(r"([\d.]+) Å\n300 particles give ([\d.]+) Å\n", said).groups()
    assert float(first) <= float(second) < 25


def test_events_tell_of_each_change_until_the_project_is_unshared(site):
    project, watcher = site.admin.new_project(), site.add_user("watcher")
    site.admin("PUT", f"{project}/members/watcher", {"role": "viewer"})
    with watcher.open("GET", f"{project}/events") as stream:
        events = events_of(stream)
        assert next(events) == ("hello", {})
        site.admin("POST", f"{project}/jobs", TINY | {"title": NASTY})
        done = next(job for _, data in events for job in data["changed"] if job["state"] == "done")
        assert (done["title"], done["user"]) == (NASTY, "admin")
        site.admin("DELETE", f"{project}/jobs/J1")
        assert next(data["removed"] for _, data in events if data["removed"]) == ["J1"]
        site.admin("DELETE", f"{project}/members/watcher")
        assert list(events) == []


def test_a_project_from_a_shell_is_listed_and_goes_on_in_both(site, module_frazil):
    options = {"cwd": site.base / "shell", "env": {"FRAZIL_HOME": str(site.home)}}
    module_frazil("init", "shell")
    module_frazil("simulate", "--count", 20, "--box", 32, "--pixel-size", 6, "--queue", **options)
    project = next(
        f"/projects/{one['id']}" for one in site.admin("GET", "/projects") if one["title"] == "shell"
    )
    source = str(site.base / "shell/J1/particles.star")
    job = site.admin.run(
        project, {"type": "subset", "inputs": {"particles": source}, "parameters": {"count": 5}}
    )
    assert job["parents"] == ["J1"]
    module_frazil("clone", "J2", **options)
    assert site.admin.settled(f"{project}/jobs/J3")["results"]["particles"] == 5
    assert "J2" in site.admin.refusal(409, "DELETE", f"{project}/jobs/J1")
    site.admin("DELETE", project)
    assert all(one["title"] != "shell" for one in site.admin("GET", "/projects"))
    assert (site.base / "shell/J1/particles.star").exists()


def test_a_job_is_checked_and_estimated_before_it_is_queued(site, project, simulated):
    path = f"/projects/{project.id}/estimate"
    job = {"type": "classify-2d", "inputs": {"particles": simulated.id}}
    assert site.admin("POST", path, job)["memory"] > 1e6
    assert "400" in str(site.admin("POST", path, job | {"parameters": {"classes": 999}})["problem"])
    count = len(project.jobs())
    for flags, words in (
        ({"clases": 2}, "Did you mean classes?"),
        ({"lane": "none"}, "none"),
        ({}, "particles"),
    ):
        with pytest.raises(FrazilError, match=re.escape(words)):
            project.queue("classify-2d", **flags)
    assert len(project.jobs()) == count


def test_waiting_ends_with_a_failure_and_with_a_job_that_it_blocks(project, simulated):
    failing = project.queue("select", particles=simulated, where="rlnDefocusU < 0")
    child = project.queue("subset", particles=failing, count=1)
    with pytest.raises(JobFailedError, match="20"):
        failing.wait()
    with pytest.raises(JobFailedError, match=f"{failing.id}, which is failed"):
        child.wait()
    child.cancel()
    child.edit(tags=["dead"])
    assert [job.id for job in project.jobs(state="cancelled", tag="dead")] == [child.id]


def test_arrays_come_back_as_they_went(site, project, simulated, tmp_path):
    rows = simulated.table()
    texts = ["=1+1", "+x", "-x", "@x", 'say "a, b"', "it's", "Å #1", "data_x", "", "_x"] * 2
    columns = {name: rows[name] for name in rows.dtype.names} | {
        "myText": texts,
        "myScore": -np.arange(20) / 7,
    }
    volume = Map(np.random.default_rng(1).random((4, 6, 8), np.float32), 1.25, (1, 2, 3))
    (tmp_path / "a b.txt").write_text("log")
    job = project.add_external(
        "test", parents=[simulated], particles=columns, maps={"half_a": volume}, files=[tmp_path / "a b.txt"]
    ).wait()
    assert job.describe()["parents"] == [simulated.id]

    back = job.table()
    assert back["frazilUid"].dtype == np.uint64
    assert all(np.array_equal(back[name], rows[name]) for name in rows.dtype.names)
    assert np.array_equal(back["myScore"], columns["myScore"])
    assert back["myText"].tolist() == texts
    back["myText"][0] = "longer than any that was there"
    assert back["myText"][0].endswith("there")
    same = job.map("half_a")
    assert np.array_equal(same.data, volume.data)
    assert (same.pixel_size, same.origin) == (1.25, (1, 2, 3))
    assert job.download("files/a b.txt", tmp_path / "copy").read_text() == "log"

    table = f"{address(job)}/tables/particles?columns=myText,myScore,frazilUid"
    lines = list(
        csv.reader(io.StringIO(site.admin.send("GET", f"{table}&format=csv").body.decode("utf-8-sig")))
    )
    assert [line[0] for line in lines[:7]] == ["myText", "'=1+1", "'+x", "'-x", "'@x", 'say "a, b"', "it's"]
    assert float(lines[8][1]) == -1
    part = site.admin("GET", f"{table}&offset=7&limit=1")
    assert part["columns"] == {
        "myText": ["data_x"],
        "myScore": [-1],
        "frazilUid": [str(rows["frazilUid"][7])],
    }


def test_a_job_of_another_project_is_not_taken_for_its_namesake(site, token, simulated):
    other = Client(site.url, token).create_project("Another")
    other.queue("simulate", count=20, box=32, pixel_size=6, seed=2).wait()
    for source in (simulated, simulated.output("particles")):
        taken = other.queue("subset", particles=source, count=5).wait().table()
        assert set(taken["frazilUid"]) < set(simulated.table()["frazilUid"])


def test_a_map_with_nan_is_refused(project):
    with pytest.raises(JobFailedError, match="NaN"), pytest.warns(RuntimeWarning):
        project.add_external("test", maps={"map": Map(np.full((4, 4, 4), np.nan), 1)}).wait()


def test_a_wide_map_is_resampled_for_viewing(site, simulated, tmp_path):
    whole = simulated.map("truth_map")
    (tmp_path / "small.mrc").write_bytes(
        site.admin.send("GET", f"{address(simulated)}/maps/truth_map?size=16").body
    )
    with mrcfile.open(tmp_path / "small.mrc") as small:
        assert small.data.shape == (16, 16, 16)
        assert small.voxel_size.x * 16 == pytest.approx(whole.pixel_size * len(whole.data))
        assert small.data.mean() == pytest.approx(whole.data.mean(), rel=1e-3)


def test_picks_lead_to_a_picker_and_that_to_picks(project):
    def follow(job, label, **parameters):
        (recipe,) = (one["recipe"] for one in job.describe()["next"] if one["label"] == label)
        return project.queue(recipe["type"], **recipe["inputs"], **parameters).wait()

    made = project.queue("simulate", kind="micrographs", count=1, width=256, height=256, pixel_size=6).wait()
    picks = project.queue("filter-picks", picks=made.output("truth")).wait()
    picker = follow(picks, "Train a picker", steps=30, diameter=150)
    picked = follow(picker, "Pick with this picker")
    assert picked.results["diameter"] == picker.results["diameter"]
    assert "Extract particles" in [one["label"] for one in picked.describe()["next"]]


def test_picks_are_filtered_by_score_and_power(project):
    picks = {
        "rlnMicrographName": ["a.mrc"] * 4,
        "rlnCoordinateX": [10, 20, 30, 40],
        "rlnCoordinateY": [5] * 4,
    }
    picks |= {"rlnAutopickFigureOfMerit": [1, 5, 6, 7], "frazilPickPower": [1, 1, 9, 2]}
    given = project.add_external("a picker", picks=picks)
    kept = project.queue("filter-picks", picks=given, min_score=5, max_power=2).wait()
    assert kept.table("picks")["rlnCoordinateX"].tolist() == [20, 40]
    assert np.array_equal(kept.table("picks")["frazilUid"], given.table("picks")["frazilUid"][[1, 3]])
    with pytest.raises(JobFailedError, match="Widen the limits"):
        project.queue("filter-picks", picks=given, min_score=8).wait()
