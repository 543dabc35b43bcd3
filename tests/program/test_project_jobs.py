"""Titles, clones, removal, the index, and projects that move."""

import shutil
import time

import pytest
from queues import NASTY, until

SIMULATE = ("simulate", "--count", 12, "--box", 32, "--pixel-size", 8)


def settled_listing(lab):
    """The index takes no job that changed within the last two seconds."""
    time.sleep(2.1)
    return lab.json("jobs")


def test_titles_notes_and_tags_are_text(lab):
    lab("work", "--title", NASTY, "--tags", " good, Å ,good")
    lab("work", "--title", "\x1b[2J'); DROP TABLE jobs_1; --")
    lab("edit", "J2", "--notes", "two\nlines")
    first, second = lab.json("jobs")
    assert (first["title"], first["tags"], second["notes"]) == (NASTY, ["good", "Å"], "two\nlines")
    table = lab("jobs").stdout
    assert (len(table.splitlines()), "\x1b" in table) == (3, False)
    assert "two\nlines" in lab("jobs", "J2").stdout
    for flags, found in (
        (("--tag", "good"), ["J1"]),
        (("--search", "LINES"), ["J2"]),
        (("--state", "failed"), []),
    ):
        assert [job["id"] for job in lab.json("jobs", *flags)] == found
    (edited,) = lab.json("edit", "J1", "--clear", "title")
    assert (edited["title"], edited["tags"]) == ("", ["good", "Å"])


def test_every_job_comes_back_whatever_happens_to_the_index_or_the_projects_place(lab):
    lab("work", "--title", NASTY, "--notes", "kept", "--tags", "a,b")
    lab.tell("fail", "J2")
    lab("work", "--after", "J1", status=1)
    lab("cancel", lab.queue("work", "--after", "J1", "--title", "third"))
    expected = settled_listing(lab)
    (index,) = lab.home.glob("index/*.sqlite")
    whole = index.read_bytes()
    assert b"third" in whole
    for damaged in (
        whole,
        b"",
        b"no database" * 99,
        whole[: len(whole) // 2],
        whole.replace(b"third", b"wrong"),
    ):
        index.write_bytes(damaged)
        assert lab.json("jobs") == expected
        assert b"third" in index.read_bytes()
    shutil.rmtree(lab.home)
    assert lab.json("jobs") == expected
    lab.root = lab.frazil.folder = lab.root.rename(lab.base / "moved")
    assert lab.json("jobs") == expected


def test_the_index_hides_no_change_and_one_damaged_file_costs_only_its_job(lab):
    for title in "abcd":
        lab("work", "--title", title)
    settled_listing(lab)
    (lab.root / "J1/job.json").write_text('{"format_version": 1, "ty')
    (lab.root / "J2/notes.json").write_text("[")
    lab("edit", "J3", "--title", "new")
    shutil.rmtree(lab.root / "J4")
    jobs = settled_listing(lab)
    assert [(job["state"], job["title"]) for job in jobs] == [("damaged", "a"), ("done", ""), ("done", "new")]
    assert "J1/job.json" in jobs[0]["failure"]["subject"]
    assert "notes.json" in jobs[1]["trouble"]
    lab.serve()
    lab("wait", lab.queue("work", "--after", "J3", "J1/list.txt"))
    assert "is needed by J4" in lab.refuses("delete", "J1")
    lab("delete", "J4")
    lab("delete", "J1")


def test_a_project_that_is_moved_while_it_runs_goes_on_in_its_new_place(lab):
    lab.serve(local={"kind": "local", "lost_after": 1})
    lab.queue("work", "--after", lab.hold())
    lab.root = lab.frazil.folder = lab.root.rename(lab.base / "moved")
    lab.release("J1")
    assert "J2 is done" in lab("log", "J2", "--follow").stdout
    assert max(map(len, lab.ledger())) == 1


def test_a_copy_runs_apart_from_its_original_under_another_instance(lab):
    lab.serve(first={"kind": "local"})
    lab.queue("work", "--after", lab.hold())
    original, first_scheduler = lab.root, lab.scheduler
    lab.root = lab.frazil.folder = shutil.copytree(original, lab.base / "copy")
    lab.release("J1")
    assert "`frazil open`, since this is a copy" in lab("wait", "J2", status=1).stderr
    assert lab.states() == {"J1": "queued", "J2": "queued"}
    lab.home = lab.base / "another"
    lab.home.mkdir()
    lab.serve(second={"kind": "local"})
    assert [job["id"] for job in lab.json("open")] == ["J1", "J2"]
    assert [job["outcome"] for job in lab.json("wait", "J1", "J2")] == ["Lane: second."] * 2
    assert [job["state"] for job in lab.json("jobs", cwd=original)] == ["running", "queued"]
    first_scheduler.kill()


def test_a_clone_takes_changes_and_runs_as_its_original_did(lab):
    lab("work")
    lab(
        "work",
        "--after",
        "J1",
        "--text",
        "old",
        "--seconds",
        0.01,
        "--seed",
        7,
        "--title",
        "t",
        "--tags",
        "x",
    )
    lab("clone", "J2", "--text", "new", "--unset", "seconds")
    record = lab.frazil.record("J3")
    assert (record["given"], record["seed"]) == (["text"], 7)
    assert (lab.root / "J3/list.txt").read_text().split() == ["J3", "J1", "new"]
    assert (lab.job("J3")["title"], lab.job("J3")["tags"]) == ("", ["x"])
    assert lab("clone", "J3", "--queue", "--after", "J2").stdout == "J4\n"
    assert lab("clone", "J4").stdout == "J5\n"
    assert (lab.job("J5")["state"], lab.job("J5")["parents"]) == ("queued", ["J2"])
    assert "Did you mean --seconds" in lab.refuses("clone", "J2", "--second", 1)
    assert "was not given" in lab.refuses("clone", "J2", "--unset", "touches")
    assert len(lab.states()) == 5


def test_nothing_is_removed_that_another_job_needs(real_lab):
    lab = real_lab
    lab(*SIMULATE)
    # A table from elsewhere, which names J1's stack, and a job that has nothing else to do with J1.
    shutil.copy(lab.root / "J1/particles.star", lab.root / "mine.star")
    lab("subset", "--particles", "mine.star", "--count", 5)
    lab("subset", "--particles", "J2", "--count", 3, "--out", "tries/by name")
    survey = lab.json("clean")
    assert (survey["removed"], [job["needed_by"] for job in survey["jobs"]]) == (
        False,
        [["J2", "tries/by name"], ["tries/by name"]],
    )
    assert survey["jobs"][0]["bytes"] > 12 * 32 * 32 * 4
    for command in ("clean", "delete"):
        assert "is needed by J2" in lab.refuses(command, "J1")
        assert "is needed by tries/by name" in lab.refuses(command, "J1", "--downstream")
    shutil.rmtree(lab.root / "tries")
    lab.queue("subset", "--particles", "J2", "--count", 1)
    assert "Cancel it first" in lab.refuses("delete", "J1", "--downstream")
    assert "Nothing was removed" in lab("clean", "J1", "J2", "--dry-run").stdout
    assert lab.states() == {"J1": "done", "J2": "done", "J3": "queued"}


@pytest.mark.parametrize("how", [(), ("--queue",)])
def test_a_cleaned_job_keeps_its_record_and_can_be_made_again(lab, how):
    lab.serve()
    lab("work", "--title", "kept", *how)
    lab("wait")
    (lab.root / "J1/mine.txt").write_text("the user's")
    output = (lab.root / "J1/list.txt").read_text()
    assert lab.json("clean", "J1")["bytes"] == len(output)
    assert {"job.json", "report.html", "mine.txt", "list.txt"} - {
        file.name for file in (lab.root / "J1").iterdir()
    } == {"list.txt"}
    assert lab.job("J1")["state"] == "cleaned"
    assert "frazil retry" in lab.refuses("work", "--after", "J1")
    lab("retry", "J1")
    assert lab.json("wait", "J1")[0]["title"] == "kept"
    assert (lab.root / "J1/list.txt").read_text() == output
    assert (lab.root / "J1/mine.txt").exists()


@pytest.mark.parametrize("flags", [("mine.star",), ("link.star",), ("J2", "--stacks", "J1/stacks")])
def test_what_a_queued_job_will_read_is_kept_however_it_is_named(real_lab, flags):
    lab = real_lab
    lab(*SIMULATE)
    lab(*SIMULATE, "--seed", 2)
    shutil.copy(lab.root / "J1/particles.star", lab.root / "mine.star")
    (lab.root / "link.star").symlink_to("J1/truth.star")
    lab.queue("import", "--particles", *flags)
    assert "is needed by J3" in lab.refuses("clean", "J1")


def test_a_retry_that_cannot_run_costs_nothing_and_a_linked_job_is_not_cleaned(lab):
    lab.serve()
    lab("wait", lab.queue("work", "--after", lab.queue("work")))
    lab("clean", "J2")
    (lab.root / "J1").rename(lab.base / "elsewhere")
    (lab.root / "J1").symlink_to(lab.base / "elsewhere")
    assert "is a link to" in lab.refuses("clean", "J1")
    lab("delete", "J1")
    assert (lab.base / "elsewhere/list.txt").exists()
    assert "was deleted" in lab.refuses("retry", "J2")
    assert (lab.root / "J2/report.html").exists()


def test_a_job_is_repeated_in_the_folder_in_which_it_was_typed(real_lab):
    real_lab(*SIMULATE)
    (real_lab.root / "below").mkdir()
    real_lab("import", "--particles", "J1", "--stacks", "../J1/stacks", cwd=real_lab.root / "below")
    real_lab("clone", "J2")
    assert real_lab.frazil.results("J3")["particles"] == 12


def test_a_deleted_jobs_number_is_not_used_again_and_links_are_not_followed(lab):
    lab("work")
    lab("work", "--after", "J1")
    (lab.base / "data").mkdir()
    (lab.base / "data/movie").write_text("x" * 10**6)
    (lab.root / "J2/data").symlink_to(lab.base / "data")
    removal = lab.json("delete", "J1", "--downstream")
    assert ([job["id"] for job in removal["jobs"]], removal["bytes"] < 10**6) == (["J2", "J1"], True)
    assert (lab.base / "data/movie").exists()
    assert "was deleted" in lab.refuses("log", "J2")
    assert lab.queue("work") == "J3"


def test_a_chain_is_saved_and_applied_to_other_data(real_lab):
    lab = real_lab
    lab(*SIMULATE)
    lab("subset", "--particles", "J1", "--count", 8, "--title", NASTY, "--threads", 1)
    lab("subset", "--particles", "J1", "--count", 1)
    lab("subset", "--particles", "J2.rejected", "--count", 3)
    lab("join", "--particles", "J2", "J4")
    file = lab.base / "chain.toml"
    assert "Saved 3 jobs" in lab("workflow", "save", file, "J2", "J5").stdout
    assert "is there already" in lab.refuses("workflow", "save", file, "J5")
    assert "Saved 4 jobs" in lab("workflow", "save", "all.toml", "J5").stdout
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    lab.use_project("other")
    lab(*SIMULATE, "--seed", 2)
    assert "--particles: is required" in lab.refuses("workflow", "apply", file)
    assert "subset-2" in lab.refuses(
        "workflow", "apply", file, "--particles", "J1", "--subset-2.count", "few"
    )
    lab("workflow", "apply", file, "--particles", "J1")
    assert lab(
        "workflow", "apply", file, "--particles", "J1", "--subset.count", 2, "--queue"
    ).stdout.split() == ["J5", "J6", "J7"]
    lab.serve()
    lab("wait", "J7")
    assert [lab.frazil.results(job)["particles"] for job in ("J4", "J7")] == [11, 5]
    assert [lab.job(job)["title"] for job in ("J2", "J5")] == [NASTY] * 2
    assert "Did you mean rejected" in lab.refuses(
        "subset",
        "--particles",
        lab.queue("subset", "--particles", "J1", "--count", 1, "--threads", 4000) + ".rejcted",
        "--count",
        1,
        "--queue",
    )
    file.write_text(file.read_text().replace("@subset.rejected", "@subset.rejcted"))
    assert "Did you mean rejected" in lab.refuses("workflow", "apply", file, "--particles", "J1")
    file.write_text(file.read_text().replace("@subset.rejcted", "@sbset.rejected"))
    assert "nothing above defines" in lab.refuses("workflow", "apply", file, "--particles", "J1")


@pytest.mark.parametrize(
    ("job", "output"),
    [
        (("refine", "--map", "J1/truth.mrc"), "sharpened.mrc"),
        (("classify-2d", "--classes", 4, "--iterations", 100), "classes.mrcs"),
        (("ab-initio", "--starts", 50), "map.mrc"),
        (("refine-heterogeneous", "--map", "J1/truth.mrc", "--decoys", 1), "class_02.mrc"),
    ],
)
def test_a_job_that_is_stopped_early_keeps_its_last_iteration(real_lab, job, output):
    lab = real_lab
    lab("simulate", "--count", 600, "--box", 32, "--pixel-size", 6, "--snr", 0.3)
    lab.queue(*job, "--particles", "J1", "--threads", 1)
    assert "has not started" in lab.refuses("cancel", "J2", "--keep")
    lab.queue("subset", "--particles", "J2", "--count", 5)
    assert "no iteration to keep" in lab.refuses("cancel", "J3", "--keep")
    # The wish is there from the start, so that the job cannot finish before it comes.
    (lab.root / "J2/checkpoint.bin").touch()
    lab("cancel", "J2", "--keep")
    (lab.root / "J2/checkpoint.bin").unlink()
    lab.serve()
    lab("wait", "J2", "J3")
    assert any("stopped early" in warning for warning in lab.frazil.record("J2")["warnings"])
    assert (lab.root / "J2" / output).is_file()
    assert len(lab.frazil.steps("J2")) < 30


def test_a_running_job_heeds_the_wish_to_finish(lab):
    lab.serve()
    lab("cancel", lab.hold(), "--keep")
    lab("wait", "J1")
    until(lambda: not lab.processes("--run-queued"))
    assert "stopped early" in lab("log", "J1").stdout
