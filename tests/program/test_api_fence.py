"""No path, link, table or job leads out of the allowed folders, or into a project that is not shared."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from queues import until
from served import TINY

OUTSIDE = "outside the folders"


@pytest.fixture(scope="module")
def world(site):
    ada, bob = site.add_user("ada"), site.add_user("bob")
    hers, his = ada.new_project("Hers"), bob.new_project("His")
    her_job = Path(ada.run(hers, TINY)["folder"])
    private = site.base / "private"
    shutil.copytree(her_job, private, ignore=shutil.ignore_patterns("job.json"))
    for folder in ("open", ".hidden"):
        shutil.copytree(private, site.data / folder)
    (site.data / "door").symlink_to(private)
    (site.data / "to-hers").symlink_to(her_job)
    (site.data / "inner").symlink_to(site.data / "open")
    (site.data / "link.mrc").symlink_to(private / "truth.mrc")
    shutil.copytree(private, site.base / "data-beside")
    barred = [private, her_job, site.base / "data-beside"]
    barred += [site.data / name for name in ("door", "to-hers", ".hidden", "../private", "door/../private")]
    return SimpleNamespace(
        ada=ada, bob=bob, hers=hers, his=his, her_job=her_job, private=private, barred=barred
    )


def importing(kind, source, **parameters):
    return {"type": "import", "inputs": {kind: str(source)}, "parameters": parameters}


def test_browsing_shows_only_what_may_be_used(site, world):
    listing = world.bob("GET", f"/browse?path={site.data}")
    assert [entry["name"] for entry in listing["entries"]] == ["frazil-projects", "inner", "open"]
    assert listing["parent"] is None
    projects = world.bob("GET", f"/browse?path={site.data}/frazil-projects")
    assert [entry["name"] for entry in projects["entries"]] == ["his"]
    assert world.bob("GET", f"/browse?path={site.data}/inner&filter=TRUTH.m")["total"] == 1
    for folder in [*world.barred, site.home, "/", site.base / "nothing"]:
        assert OUTSIDE in world.bob.refusal(400, "GET", f"/browse?path={folder}")
        assert OUTSIDE in world.bob.refusal(400, "GET", f"/content?path={folder}/truth.mrc")


def test_inputs_and_parameters_stay_within_the_fence(site, world):
    world.bob.run(world.his, importing("map", site.data / "inner/truth.mrc"))
    sources = [folder / "truth.mrc" for folder in world.barred]
    for source in [
        *sources,
        site.data / "link.mrc",
        "../hers/J1/truth.mrc",
        "../hers/J1",
        "../hers/J1.truth_map",
    ]:
        assert OUTSIDE in world.bob.refusal(400, "POST", f"{world.his}/jobs", importing("map", source))
    moved = importing("particles", site.data / "open/particles.star", stacks=str(world.private))
    assert OUTSIDE in world.bob.refusal(400, "POST", f"{world.his}/jobs", moved)
    for pattern in (f"{site.data}/d*/truth.mrc", f"{site.data}/frazil-projects/*/J1/truth.mrc"):
        said = world.bob.refusal(
            400, "POST", f"{world.his}/jobs", {"type": "external", "inputs": {"files": pattern}}
        )
        assert "hers" not in said
        assert "private" not in said
    for flag in ("out", "cache"):
        job = TINY | {"parameters": {flag: str(site.data / "new")}}
        assert "is no parameter" in world.bob.refusal(400, "POST", f"{world.his}/jobs", job)


def test_a_table_cannot_name_another_projects_images(world):
    table = (world.her_job / "particles.star").read_text().replace("@J1/", f"@{world.her_job}/")
    stored = world.bob("PUT", f"{world.his}/uploads/stolen.star", table.encode())["path"]
    failure = world.bob.run(world.his, importing("particles", stored), "failed")["failure"]
    assert OUTSIDE in " ".join(failure.values())
    world.ada("PUT", f"{world.hers}/members/bob", {"role": "viewer"})
    try:
        assert world.bob.run(world.his, importing("particles", stored))["results"]["particles"] == 20
    finally:
        world.ada("DELETE", f"{world.hers}/members/bob")


def test_a_link_that_changes_after_queueing_leads_nowhere(site, world):
    (site.data / "turncoat.mrc").symlink_to(site.data / "open/truth.mrc")
    job = world.bob.run(world.his, importing("map", site.data / "turncoat.mrc"))
    world.bob("POST", f"{world.his}/jobs/{job['id']}/clean")
    (site.data / "turncoat.mrc").unlink()
    (site.data / "turncoat.mrc").symlink_to(world.private / "truth.mrc")
    assert OUTSIDE in world.bob.refusal(400, "POST", f"{world.his}/jobs/{job['id']}/retry")
    (site.data / "turncoat.mrc").unlink()


def test_downloads_and_uploads_stay_in_their_folders(site, world):
    job = world.bob.run(world.his, TINY)
    (Path(job["folder"]) / "link").symlink_to(world.private / "truth.mrc")
    for name in ("../../hers/J1/job.json", str(world.her_job / "job.json"), "link", ".lock", "a\0b"):
        assert world.bob.send("GET", f"{world.his}/jobs/{job['id']}/files/{quote(name, safe='')}").status in (
            400,
            404,
        )
    for name in ("../x", "/tmp/x", "..", ".profile", "project.json", "a\nb"):
        world.bob.refusal(400, "PUT", f"{world.his}/uploads/{quote(name, safe='')}", b"x")
    page = world.bob.send("GET", f"{world.his}/jobs/{job['id']}/files/report.html")
    assert page.headers["Content-Disposition"].startswith("attachment")
    assert "sandbox" in page.headers["Content-Security-Policy"]


def test_a_project_cannot_swallow_what_is_not_its_makers(site, world):
    (site.data / "open/next-session").mkdir()
    world.bob.refusal(400, "POST", "/projects", {"title": "Mine", "folder": f"{site.data}/open/next-session"})
    for folder in (
        site.data,
        site.data / "open",
        site.base / "new",
        world.her_job / "new",
        site.data / "door/new",
    ):
        world.bob.refusal(400, "POST", "/projects", {"title": "Mine", "folder": str(folder)})
    world.bob.refusal(400, "POST", "/projects", {"title": "Mine", "folder": str(world.her_job.parent)})
    made = world.bob("POST", "/projects", {"title": "../../up"})
    assert made["folder"] == str(site.data / "frazil-projects/up")


def test_the_accounts_stay_out_of_reach_in_an_allowed_folder(site, world):
    site.admin("PUT", "/folders", {"folders": [str(site.base)]})
    try:
        assert world.bob("GET", f"/browse?path={world.private}")["total"] > 0
        for caller in (world.bob, site.admin):
            caller.refusal(400, "GET", f"/content?path={site.home}/accounts/accounts.json")
    finally:
        site.admin("PUT", "/folders", {"folders": [str(site.data)]})


def test_the_queue_tells_nothing_of_others_jobs(world):
    failing = world.ada("POST", f"{world.hers}/jobs", importing("map", world.her_job / "job.json"))["id"]
    world.ada("POST", f"{world.hers}/jobs", {"type": "make-mask", "inputs": {"map": failing}})
    until(lambda: [job for job in world.ada("GET", "/queue")["jobs"] if job["type"] == "make-mask"])
    seen = world.bob("GET", "/queue")["jobs"]
    assert seen
    assert all(
        job[field] is None for job in seen for field in ("project", "id", "type", "user", "waiting_for")
    )


def test_links_and_exports_bring_nothing_in(site, world):
    linking = {"type": "external", "inputs": {"files": f"{site.data}/li*.mrc"}, "parameters": {"link": True}}
    assert OUTSIDE in " ".join(world.bob.run(world.his, linking, "failed")["failure"].values())
    table = (world.her_job / "particles.star").read_text().replace("@J1/", f"@{world.her_job}/")
    stored = world.bob("PUT", f"{world.his}/uploads/taken.star", table.encode())["path"]
    exporting = {"type": "export", "inputs": {"particles": stored}, "parameters": {"format": "star"}}
    assert OUTSIDE in " ".join(world.bob.run(world.his, exporting, "failed")["failure"].values())
