"""Kills, stalls, signals and full disks. The tests wait for events, whatever the machine's speed."""

import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest


def steps_begun(trial):
    return [int(step.split()[1]) for step in trial.steps("job")]


def assert_whole(trial, steps=4):
    files = trial.files()
    assert set(files) == {"job.json", "events.jsonl", "report.html", "list.txt", "parts/padding"}
    assert files["list.txt"].split() == [b"%d" % step for step in range(1, steps + 1)]
    assert trial.record("job")["state"] == trial.events("job")[-1]["state"] == "done"


def interrupt(trial, *arguments):
    process = trial.start_held(*arguments)
    process.kill()
    trial.finish(process, -signal.SIGKILL)
    trial.fault("")


def test_the_same_command_resumes_after_sigkill(trial, tmp_path):
    interrupt(trial)  # The worker holds the same pipes, so this returns only if it died too.
    with (tmp_path / "job/events.jsonl").open("a") as events:
        events.write('{"time": "torn')
    (tmp_path / "job/.list.txt.1-0.unfinished").write_text("half")
    assert "Resuming from the checkpoint" in trial("count", "--out", "job", "--threads", 1).stderr
    assert steps_begun(trial) == [1, 2, 3, 3, 4]
    assert trial.record("job")["warnings"] == ["Counting is dull."]
    assert_whole(trial)


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
@pytest.mark.parametrize("kills", [25, pytest.param(1000, marks=pytest.mark.full)])
def test_sigkill_at_any_moment_loses_nothing(trial, kills, overwrite):
    command = ["count", "--steps", 5, "--padding", 300_000, "--out", "job", *overwrite]
    began = time.monotonic()
    trial(*command)
    duration = time.monotonic() - began
    draw = random.Random(1)
    for _ in range(kills):
        if not overwrite:
            subprocess.run(["rm", "-r", trial.folder / "job"], check=True)
        process = trial.start(*command)
        time.sleep(draw.uniform(0, duration))
        process.kill()
        trial.finish(process, None)
        assert len(trial.files().get("parts/padding", bytes(300_000))) == 300_000
        trial(*command)
        assert_whole(trial, steps=5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--table", "in.star", "--steps", 5], "--steps was 4 and is now 5"),
        (["--table", "in.star", "--seed", 2], "--seed was 1 and is now 2"),
        (["--table", "in.star", "--width", 9], "--width was not given and is now 9"),
        ([], "--table was in.star"),
    ],
)
def test_another_command_does_not_take_up_a_checkpoint(trial, tmp_path, arguments, words):
    (tmp_path / "in.star").write_text("rows")
    interrupt(trial, "--table", "in.star")
    assert words in trial.refuses("count", "--out", "job", *arguments)
    assert "Resuming" in trial("count", "--out", "job", "--table", "in.star").stderr


@pytest.mark.parametrize(
    ("file", "words"), [("in.star", "--table was in.star"), ("stack", "stack was (size 4")]
)
def test_a_changed_input_is_refused_by_name_until_it_is_put_back(trial, tmp_path, file, words):
    for name in ("in.star", "stack"):
        (tmp_path / name).write_text("rows")
    interrupt(trial, "--table", "in.star")
    (tmp_path / file).rename(tmp_path / "original")
    (tmp_path / file).write_text("ROWS")
    os.utime(tmp_path / file, (1, 1))
    assert words in trial.refuses("count", "--out", "job", "--table", "in.star")
    (tmp_path / "original").rename(tmp_path / file)
    assert "Resuming" in trial("count", "--out", "job", "--table", "in.star").stderr


def test_a_damaged_checkpoint_is_refused_and_its_remedy_works(trial, tmp_path):
    interrupt(trial)
    checkpoint = tmp_path / "job/checkpoint.bin"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-5])
    message = trial.refuses("count", "--out", "job")
    assert "job/checkpoint.bin: is damaged" in message
    assert "delete this file" in message
    checkpoint.unlink()
    trial("count", "--out", "job")
    assert_whole(trial)


@pytest.mark.parametrize(
    ("blow", "words"),
    [(signal.SIGSTOP, "stalled: it completed no work for 2 s"), (signal.SIGKILL, "SIGKILL")],
)
def test_a_frozen_or_killed_worker_is_resumed(trial, blow, words):
    process = trial.start_held(env={"FRAZIL_STALL_TIMEOUT": "2"})
    os.kill(trial.record("job")["worker_pid"], blow)
    trial.wait_for("job", process, event="start", attempt=2)
    trial.fault("")
    assert "At step 'Step 3' the worker" in trial.finish(process).stderr
    (incident,) = trial.record("job")["incidents"]
    assert (incident["step"], incident["resumed"]) == ("Step 3", True)
    assert words in incident["cause"]
    assert words.encode() in trial.files()["report.html"]
    assert steps_begun(trial) == [1, 2, 3, 3, 4]
    assert_whole(trial)


@pytest.mark.parametrize(("fault", "words"), [("hang", "stalled"), ("crash", "died of signal 6")])
def test_a_worker_is_resumed_twice_at_most(trial, fault, words):
    trial.fault(f"{fault} 3")
    message = trial("count", "--stall-timeout", 2, "--out", "job", status=1).stderr
    assert f"gave up at step 'Step 3', where its last worker {words}" in message
    assert [incident["resumed"] for incident in trial.record("job")["incidents"]] == [True, True, False]
    trial.fault("")
    trial("count", "--out", "job")
    assert steps_begun(trial) == [1, 2, 3, 3, 3, 3, 4]
    assert_whole(trial)


def test_neither_a_long_step_nor_suspending_the_whole_job_is_a_stall(trial):
    process = trial.start_held("--stall-timeout", 2, start_new_session=True)
    time.sleep(2.5)
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(2.5)
    os.killpg(process.pid, signal.SIGCONT)
    trial.fault("")
    trial.finish(process)
    assert trial.record("job")["incidents"] == []


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("request_to_stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_a_checkpoint_and_stops(trial, request_to_stop, send):
    def as_from_a_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    process = trial.start_held(step=1, start_new_session=True, preexec_fn=as_from_a_terminal)
    assert "checkpoint.bin" not in trial.files()
    send(process.pid, request_to_stop)
    assert "Run the same command to continue" in trial.finish(process, 1).stderr
    assert (trial.record("job")["state"], trial.record("job")["incidents"]) == ("interrupted", [])
    trial.fault("")
    assert "Resuming from the checkpoint" in trial("count", "--out", "job").stderr
    assert_whole(trial)


def test_a_second_interrupt_stops_a_worker_that_does_not_answer(trial):
    process = trial.start_held("--stall-timeout", 0, fault="hang")
    process.send_signal(signal.SIGINT)
    trial.wait_for("job", process, event="note")
    time.sleep(0.6)  # Sooner, it would be taken for an echo of the first.
    process.send_signal(signal.SIGINT)
    trial.finish(process, 1)
    assert (trial.record("job")["state"], trial.record("job")["attempts"]) == ("interrupted", 1)


def test_a_job_under_nohup_outlives_its_terminal_and_its_pipes(trial):
    process = trial.start_held(
        start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    os.killpg(process.pid, signal.SIGHUP)
    process.stdout.close()
    process.stderr.close()
    trial.fault("")
    assert process.wait() == 0
    assert_whole(trial)


def assert_nothing_is_half_written(files):
    assert not any(Path(name).name.startswith(".") for name in files)
    assert len(files.get("parts/padding", bytes(50_000))) == 50_000
    assert files.get("report.html", b"</html>\n").endswith(b"</html>\n")
    assert all(json.loads(line) for line in files.get("events.jsonl", b"").splitlines())
    assert json.loads(files.get("job.json", "{}")).get("state") != "done"


@pytest.mark.parametrize("limit", [0, 100, 1000, 1500, 2000, 3000, 20_000])
def test_a_write_that_fails_leaves_nothing_half_written(trial, limit):
    """The limit on a file's size stands in for a full disk, and meets another file at each value."""
    command = ["count", "--steps", 30, "--padding", 50_000, "--out", "job"]
    limited = trial(
        *command, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit,) * 2)
    )
    assert "cannot be written: File too large" in limited.stderr
    assert_nothing_is_half_written(trial.files())
    trial(*command)
    assert_whole(trial, steps=30)


@pytest.mark.full
@pytest.mark.parametrize("kilobytes", range(4, 68, 4))
def test_a_full_disk_leaves_nothing_half_written(trial, tmp_path, kilobytes):
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], check=False).returncode != 0:
        pytest.skip("this machine gives no mount namespaces, so there is no small disk to fill")
    script = f"""mkdir disk && mount -t tmpfs -o size={kilobytes}k none disk || exit 9
        "$0" count --steps 30 --padding 50000 --out disk/job; status=$?; cp -a disk/job job; exit $status"""
    command = [*private, "sh", "-c", script, trial.program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert "No space left on device" in done.stderr
    assert_nothing_is_half_written(trial.files())
