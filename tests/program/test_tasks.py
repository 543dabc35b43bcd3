"""How tasks share a job, outlive each other's faults and end with it, shown with `sum` of trial_sum.cpp."""

import json
import os
import signal
from contextlib import suppress

import pytest
from cluster import Slurm
from queues import NASTY, until

SUM = ("sum", "--threads", 1)  # More threads would leave a task too little to be worth its while.


@pytest.fixture
def whole(lab):
    """What one process makes of it."""
    lab("sum", "--out", lab.base / "whole")
    (lab.root / "at-1").unlink()
    return lab.frazil.results(lab.base / "whole")


def arrival(lab, task):
    """Waits until a task is in the second pass. Returns its worker, its supervisor and its node."""
    file = lab.root / f"at-{task}"
    until(file.exists)
    worker, supervisor, node = file.read_text().split(" ")
    file.unlink()
    return int(worker), int(supervisor), node


def items(lab, job="J1"):
    return [work["items"] for work in lab.frazil.record(job)["task_work"]]


def losses(lab, job="J1"):
    return [(incident["task"], incident["resumed"]) for incident in lab.frazil.record(job)["incidents"]]


def until_gone(lab):
    until(lambda: not lab.processes("--task") and not lab.processes("--worker"))


@pytest.mark.parametrize("tasks", [2, 6])
def test_tasks_share_the_work_and_leave_only_their_logs(lab, whole, tasks):
    said = lab(*SUM, "--tasks", tasks).stderr
    record = lab.frazil.record("J1")
    assert (record["results"], record["tasks"], record["nodes"]) == (whole, tasks, 1)
    assert items(lab) == [72 // tasks] * tasks
    assert f"task 2 ({record['host']}) did {100 / tasks:.3g}%" in said
    logs = sorted((lab.root / "J1/tasks").iterdir())
    assert [log.name for log in logs] == [f"{task}.jsonl" for task in range(2, tasks + 1)]
    assert json.loads(logs[0].read_text().splitlines()[-1])["state"] == "done"
    until_gone(lab)
    lab("clean", "J1")
    assert not (lab.root / "J1/tasks").exists()


@pytest.mark.parametrize(
    ("victim", "blow", "cause"),
    [
        (0, signal.SIGKILL, "was killed by SIGKILL"),
        (1, signal.SIGKILL, "was lost"),
        (0, signal.SIGSTOP, "stalled"),
        pytest.param(1, signal.SIGSTOP, "was silent", marks=pytest.mark.full),
    ],
)
def test_a_task_that_is_killed_or_hangs_has_its_share_redone(lab, whole, victim, blow, cause):
    hold = lab.tell("hold", 3)
    process = lab.start(*SUM, "--tasks", 4, "--stall-timeout", 3 if blow == signal.SIGSTOP else 0)
    os.kill(arrival(lab, 3)[victim], blow)
    arrival(lab, 3)
    hold.unlink()
    said = lab.frazil.finish(process).stderr
    assert f"At step 'Pass 2' task 3 {cause}" in said
    assert (lab.frazil.results("J1"), losses(lab), items(lab)) == (whole, [(3, True)], [18] * 4)
    until_gone(lab)


@pytest.mark.parametrize(("tasks", "expected"), [(2, [60, 12]), (3, [28, 8, 36])])
def test_the_others_go_on_without_a_task_that_fails(lab, whole, tasks, expected):
    lab.tell("fail", 2)
    assert "task 2 failed: sum: was told to fail. The other tasks redo" in lab(*SUM, "--tasks", tasks).stderr
    assert (lab.frazil.results("J1"), losses(lab), items(lab)) == (whole, [(2, False)], expected)


def test_a_task_that_is_lost_three_times_is_given_up(lab, whole):
    lab.tell("hold", 2)
    process = lab.start(*SUM, "--tasks", 2)
    for _ in range(3):
        os.kill(arrival(lab, 2)[1], signal.SIGKILL)
    lab.frazil.finish(process)
    assert (lab.frazil.results("J1"), losses(lab)) == (whole, [(2, True), (2, True), (2, False)])


def test_a_killed_leader_resumes_with_new_followers(lab, whole):
    hold = lab.tell("hold", 2)
    process = lab.start(*SUM, "--tasks", 2)
    first = arrival(lab, 2)
    os.kill(arrival(lab, 1)[0], signal.SIGKILL)
    arrival(lab, 2)
    until(lambda: not set(first) & set(lab.processes()))
    hold.unlink()
    assert "Resuming from the checkpoint" in lab.frazil.finish(process).stderr
    assert (lab.frazil.results("J1"), losses(lab)) == (whole, [(1, True)])


@pytest.mark.parametrize(
    ("held", "blow", "then"), [(1, signal.SIGTERM, 4), (2, signal.SIGTERM, 1), (2, signal.SIGKILL, 2)]
)
def test_a_stopped_job_leaves_no_task_and_resumes_with_any_number(lab, whole, held, blow, then):
    hold = lab.tell("hold", held)
    process = lab.start(*SUM, "--tasks", 3, "--out", "job")
    arrival(lab, held)
    process.send_signal(blow)
    lab.frazil.finish(process, status=None)
    until_gone(lab)
    hold.unlink()
    assert "Resuming from the checkpoint" in lab(*SUM, "--tasks", then, "--out", "job").stderr
    assert (lab.frazil.results("job"), losses(lab, "job")) == (whole, [])
    assert not (lab.root / "job/tasks/exchange").exists()


def test_what_cannot_be_split_says_so(lab):
    assert "work cannot be split into tasks" in lab.refuses("work", "--tasks", 2)
    assert "work cannot be split into tasks" in lab.refuses("work", "--tasks", 2, "--queue")
    assert "no Slurm allocation" in lab.refuses("sum", "--nodes", 2, "--out", "job")
    assert "needs a Slurm lane, and local is" in lab.refuses("sum", "--nodes", 2, "--queue")
    assert "3 cannot be spread evenly over 2 nodes" in lab.refuses("sum", "--nodes", 2, "--tasks", 3)
    assert "no Slurm allocation" in lab.refuses("sum", "--nodes", 2)
    assert not list(lab.root.glob("[Jj]*"))


def test_a_local_lane_books_all_the_tasks(lab, whole):
    lab.serve(local={"kind": "local", "cores": 5})
    hold = lab.tell("hold", 2)
    job = lab.queue("sum", "--tasks", 2, "--threads", 2)
    arrival(lab, 2)
    lab.until(lab.queue("work", "--threads", 2), waiting_for="cores")
    lab("cancel", job)
    lab("wait", job, status=1)
    hold.unlink()
    lab("retry", job, "--tasks", 3)
    assert "needs 2 cores, and can have 1, for each of its 3 tasks" in lab("wait", job, status=1).stdout
    lab("retry", job, "--threads", 1)
    lab("wait", job)
    assert (lab.frazil.results(job), len(items(lab, job))) == (whole, 3)
    assert "as 3 tasks, with 1 core" in lab("log", job).stdout


@pytest.fixture(scope="module")
def two_nodes():
    with Slurm(more_nodes=1) as started:
        yield started


def test_slurm_puts_tasks_on_each_node_and_cancelling_ends_them_all(lab, whole, two_nodes):
    lab.env = two_nodes.env
    lab.use_project(NASTY)
    lab.serve(cluster=two_nodes.lane())
    hold = lab.tell("hold", 4)
    job = lab.queue("sum", "--nodes", 2, "--tasks", 4)
    places = [arrival(lab, task) for task in (1, 2, 3, 4)]
    nodes = [node for _, _, node in places]
    assert nodes[0] == nodes[1] != nodes[2] == nodes[3]
    assert two_nodes.jobs("%D %C") == ["2 4"]
    os.kill(places[3][1], signal.SIGKILL)
    assert arrival(lab, 4)[2] == nodes[3]
    lab("cancel", job)
    lab("wait", job, status=1)
    until(lambda: not two_nodes.jobs())
    until_gone(lab)
    hold.unlink()
    lab("retry", job, "--tasks", 2)
    lab("wait", job)
    record = lab.frazil.record(job)
    assert (record["results"], record["tasks"], record["nodes"]) == (whole, 2, 2)
    assert losses(lab, job) == [(4, True)]
    assert not list(lab.base.rglob("pwned"))


def test_a_command_in_an_allocation_uses_its_nodes(lab, whole, two_nodes):
    hold = lab.tell("hold", 2)
    command = f"export TRIAL_OWNER='{lab.base}'; {lab.frazil.program} sum --tasks 2 --out job"
    two_nodes.run("sbatch", "--nodes=2", f"--chdir={lab.root}", "--wrap", command)
    (leader, _, here), (follower, _, there) = arrival(lab, 1), arrival(lab, 2)
    assert here != there
    os.kill(leader, signal.SIGKILL)
    arrival(lab, 2)
    until(lambda: follower not in lab.processes())
    hold.unlink()
    until(lambda: not two_nodes.jobs())
    assert (lab.frazil.results("job"), lab.frazil.record("job")["nodes"]) == (whole, 2)


@pytest.mark.full
def test_a_job_outlives_a_node(lab, whole):
    with Slurm(more_nodes=1) as slurm:
        lab.env = slurm.env
        lab.serve(cluster=slurm.lane())
        lab.tell("hold", 2)
        job = lab.queue("sum", "--nodes", 2, "--stall-timeout", 5)
        *pids, node = arrival(lab, 2)
        slurm.run("scontrol", "update", f"node={node}", "state=down", "reason=test")
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        lab("wait", job)
        assert (lab.frazil.results(job), losses(lab, job)[-1]) == (whole, (2, False))
        assert lab.causes(job) == ["done"]
