"""A live session that is queued and steered through the API."""

import os
import shutil

import pytest
from queues import until
from sessions import OPTICS, simulate_movies

from frazil import Client, FrazilError


def test_a_queued_session_serves_its_page_and_other_jobs_while_it_runs(site, module_frazil, request):
    movies, gain = simulate_movies(module_frazil, 5)
    scope, private = site.data / "scope", site.base / "private"
    for folder in (scope, private):
        folder.mkdir()
    shutil.copy(movies[0], private)
    (scope / "door").symlink_to(private)
    (scope / "link.tiff").symlink_to(private / movies[0].name)

    ada = site.add_user("ada")
    client = Client(site.url, ada("POST", "/tokens", {"name": "script"})["secret"])
    project = client.create_project("Tonight")
    for barred in ({"watch": private}, {"watch": scope, "gain": private / "gain.mrc"}):
        with pytest.raises(FrazilError, match="outside the folders"):
            project.queue("live", **barred, **OPTICS)
    job = project.queue(
        "live", watch=scope, gain=gain, until="classes", keep_outliers=True, patience=0, **OPTICS
    )
    request.addfinalizer(job.cancel)  # It would outlive the server.
    live = f"/projects/{project.id}/live/{job.id}"
    assert ada("GET", f"/projects/{project.id}/live") == [job.id]
    assert ada("GET", f"{live}/movies")["names"] == []

    for movie in movies:
        os.link(movie, scope / movie.name)
    now = until(lambda: (now := job.live())["movies"] == 5 and now["unpicked"] == 0 and now)
    listed = ada("GET", f"{live}/movies")
    assert sorted(listed["names"]) == [movie.name for movie in movies]
    assert sum(listed["particles"]) == now["particles"]
    assert "rlnDefocusU" in [measure["label"] for measure in listed["measures"]]
    assert len(ada("GET", f"{live}/movies/{now['newest']}")["picks"]["x"]) == listed["particles"][-1]
    assert ada.send("GET", f"{live}/movies/0/picture?size=64").body.startswith(b"\x89PNG")
    assert [(one["name"], "outside" in one["reason"]) for one in now["set_aside"]] == [("link.tiff", True)]

    until(lambda: job.results.get("extracted") == now["particles"])
    assert project.queue("subset", particles=job, count=10).wait().results["particles"] == 10
    assert job.state == "running"

    assert "max-fit" in ada.refusal(400, "PATCH", live, {"settings": {"max-fits": 5}})
    assert job.steer(max_fit=0.5)["settings"]["max-fit"] == 0.5
    until(lambda: job.live()["accepted"] == 0)
    assert all("CTF fit" in reason for reason in ada("GET", f"{live}/movies")["rejections"])
    assert "max-fit" not in job.steer(max_fit=None, finish=True)["settings"]
    classes = job.wait().live()["classes"]
    assert sum(one["particles"] for one in ada("GET", f"/projects/{project.id}/jobs/{classes}/classes")) > 100
    ada.refusal(409, "PATCH", live, {"paused": True})
    ada.refusal(404, "GET", f"/projects/{project.id}/live/{classes}")
