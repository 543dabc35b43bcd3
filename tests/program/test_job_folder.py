"""What a job leaves in its folder, and what becomes of what was there."""

import json
import os
import shutil
import signal
from datetime import datetime

import pytest

FINISHED = {"job.json", "events.jsonl", "report.html", "list.txt", "parts/padding"}


def test_job_json_says_what_was_asked_and_what_came_of_it(trial, tmp_path):
    (tmp_path / "in.star").write_text("rows")
    done = trial("count", "--table", "in.star", "--steps=2", "--seed", 7, "--threads", 3, "--out", "runs/job")
    assert done.stdout.startswith("Length: 5 Å\nDone in ")
    assert set(trial.files("runs/job")) == FINISHED
    record = trial.record("runs/job")
    expected = {
        "format_version": 1,
        "type": "count",
        "state": "done",
        "results": {"length": 5.0, "table": "in.star"},
        "parameters": {"padding": 0, "steps": 2},
        "given": ["steps"],
        "chosen": {"width": {"value": 12.5, "unit": "Å", "reason": "measured"}},
        "warnings": ["Counting is dull."],
        "root": "../..",
        "seed": 7,
        "threads": 3,
        "attempts": 1,
        "device": "cpu",
        "host": os.uname().nodename,
        "program_version": trial("--version").stdout.split()[1],
    }
    assert {name: record[name] for name in expected} == expected
    assert record["inputs"]["table"][0]["file"] == "in.star"
    assert [output["file"] for output in record["outputs"]] == ["list.txt", "parts/"]
    assert datetime.fromisoformat(record["started"]) <= datetime.fromisoformat(record["finished"])


def test_events_are_appended_as_they_happen(trial):
    process = trial.start_held(step=2)
    trial.wait_for("job", process, event="progress", step="Step 2", done=1, total=4)
    assert trial.record("job")["state"] == "running"
    trial.fault("")
    trial.finish(process)
    events = trial.events("job")
    kinds = [event["event"] for event in events if event["event"] != "progress"]
    assert kinds == ["start", "choice", "warning", *["step"] * 4, "output", "output", "result", "end"]
    assert (events[0]["format_version"], events[-1]["state"]) == (1, "done")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("cuont --out job", "Did you mean count?"),
        ("count", "--out: is required"),
        ("show --out job", "--text: is required"),
        ("count --out job --stpes 2", "Did you mean --steps?"),
        ("count --out job --steps 0", "--steps: 0 is out of range.\nGive a whole number: at least 1."),
        ("count --out job --threads two", "--threads: 'two' is not a whole number"),
        ("count --out job --device tpu", "'tpu' is no device"),
        ("count --out job --table gone.star", "gone.star: there is no such file or job folder"),
        ("count --out job --table .", "it has no job.json"),
        ("count --out job stray", "stray: belongs to no flag"),
    ],
)
def test_bad_usage_is_refused_before_a_folder_is_made(trial, tmp_path, arguments, words):
    assert words in trial.refuses(*arguments.split())
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_cannot_fit_says_so_before_it_starts_and_can_be_put_right(trial):
    message = trial.refuses("count", "--memory", 0.002, "--out", "job")
    assert "needs 5 MB of memory, but its budget is 2 MB.\nCount less." in message
    assert not trial.steps("job")
    trial("count", "--steps", 2, "--out", "job")


@pytest.mark.parametrize(
    ("fault", "status", "words"), [("refuse", 2, "line 3 is wrong"), ("bug", 1, "no bug")]
)
def test_a_failure_is_recorded_everywhere_and_not_retried(trial, fault, status, words):
    trial.fault(f"{fault} 2")
    assert words in trial("count", "--out", "job", status=status).stderr
    record = trial.record("job")
    assert (record["state"], record["attempts"]) == ("failed", 1)
    assert words in record["failure"]["cause"]
    assert [event["event"] for event in trial.events("job")][-2:] == ["failure", "end"]
    assert words.encode() in trial.files()["report.html"]
    assert "has not finished (failed)" in trial.refuses("count", "--table", "job", "--out", "next")


def test_jobs_chain_from_anywhere_and_after_a_move(trial, tmp_path):
    (tmp_path / "first").mkdir()
    trial("count", "--out", "job", cwd=tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    for number, source in enumerate(["moved/job", "moved/job/", "moved/job.list", "moved/job/list.txt"]):
        trial("count", "--table", source, "--out", number)
        (table,) = trial.record(str(number))["inputs"]["table"]
        assert (table["file"], table["root"]) == ("moved/job/list.txt", "moved")
    assert "Did you mean list?" in trial.refuses("count", "--table", "moved/job.lsit", "--out", "next")


@pytest.mark.parametrize("name", ["a b 'c' $d", "Ångström", os.fsdecode(b"latin\xe9")])
def test_any_name_serves_for_a_folder(trial, name):
    trial("count", "--out", name)
    trial("count", "--table", name, "--out", "next")
    assert "already finished" in trial("count", "--table", name, "--out", "next").stderr


def test_a_finished_job_is_neither_repeated_nor_overwritten_unasked(trial):
    trial("count", "--out", "job")
    before = trial.files()
    assert "already finished" in trial("count", "--threads", 1, "--out", "job").stderr
    message = trial.refuses("count", "--steps", 5, "--out", "job")
    assert "--steps was 4 and is now 5" in message
    assert "--overwrite" in message
    assert "the job was count and is now show" in trial.refuses("show", "--text", "a", "--out", "job")
    assert trial.files() == before


def test_a_folder_of_other_files_is_refused_but_one_with_only_a_log_is_not(trial, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/slurm-1.out").write_text("log")
    (tmp_path / "job/list.txt").write_text("mine")
    assert "already holds other files, such as list.txt" in trial.refuses("count", "--out", "job")
    assert trial.files() == {"slurm-1.out": b"log", "list.txt": b"mine"}
    assert "cannot be made a job's folder" in trial.refuses("count", "--out", "job/list.txt")
    (tmp_path / "job/list.txt").unlink()
    trial("count", "--out", "job")


def test_overwrite_replaces_the_results_and_nothing_else(trial, tmp_path):
    trial("count", "--out", "job")
    (tmp_path / "job/notes.txt").write_text("mine")
    trial("show", "--text", "a", "--out", "job", "--overwrite")
    assert set(trial.files()) == {"job.json", "events.jsonl", "report.html", "notes.txt"}
    assert trial.events("job")[0]["type"] == "show"


def test_overwrite_loses_nothing_to_bad_input(trial):
    trial("count", "--out", "job")
    before = trial.files()
    assert "--overwrite would replace it" in trial.refuses(
        "count", "--table", "job", "--out", "job", "--overwrite"
    )
    for step in (1, 2, 6):  # The last comes after the outputs are written.
        trial.fault(f"refuse {step}")
        assert "are untouched" in trial.refuses("count", "--steps", 5, "--out", "job", "--overwrite")
        assert trial.files() == before


def test_overwrite_loses_nothing_to_a_kill_and_then_bad_input(trial):
    trial("count", "--steps", 2, "--out", "job")
    before = trial.files()
    process = trial.start_held("--overwrite")
    process.kill()
    trial.finish(process, -signal.SIGKILL)
    trial.fault("refuse 1")
    trial.refuses("count", "--steps", 5, "--out", "job", "--overwrite")
    assert trial.files() == before


def test_a_script_that_always_says_overwrite_still_resumes(trial):
    trial("count", "--steps", 2, "--out", "job")
    trial.fault("crash 3")
    assert (
        "continues from the last checkpoint" in trial("count", "--out", "job", "--overwrite", status=1).stderr
    )
    trial.fault("")
    assert "Resuming from the checkpoint" in trial("count", "--out", "job", "--overwrite").stderr
    assert set(trial.files()) == FINISHED


def test_a_record_cannot_lead_overwrite_out_of_its_folder(trial, tmp_path):
    trial("count", "--out", "job")
    (tmp_path / "precious").write_text("mine")
    record = trial.record("job")
    record["outputs"][0]["file"] = "../precious"
    (tmp_path / "job/job.json").write_text(json.dumps(record))
    trial("count", "--out", "job", "--overwrite")
    assert (tmp_path / "precious").read_text() == "mine"


@pytest.mark.parametrize(("text", "words"), [("{", "is damaged"), ('{"format_version": 99}', "newer Frazil")])
def test_an_unreadable_record_is_named(trial, tmp_path, text, words):
    trial("count", "--out", "job")
    (tmp_path / "job/job.json").write_text(text)
    assert words in trial.refuses("count", "--out", "job")
    assert words in trial.refuses("count", "--table", "job", "--out", "next")


def test_a_finished_job_that_has_lost_an_output_is_not_called_finished(trial, tmp_path):
    trial("count", "--out", "job")
    shutil.rmtree(tmp_path / "job/parts")
    assert "parts/ is gone" in trial.refuses("count", "--out", "job")


def test_no_library_is_loaded_from_the_working_directory(frazil, tmp_path):
    (tmp_path / "libm.so.6").write_text("not a library")
    assert frazil("--version", env={"LD_LIBRARY_PATH": ""}).stdout.startswith("frazil ")


def test_a_running_job_keeps_others_out(trial):
    process = trial.start_held()
    for extra in ([], ["--overwrite"]):
        message = trial.refuses("count", "--out", "job", *extra)
        assert f"already running in this folder (process {process.pid} on" in message
    trial.fault("")
    trial.finish(process)
    assert trial.record("job")["attempts"] == 1
