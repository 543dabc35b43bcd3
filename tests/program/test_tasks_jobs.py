"""Real jobs give as several tasks what they give as one."""

import os
import signal

import mrcfile
import numpy as np
import pytest
from emulated_gpus import Card
from posed_jobs import columns, images_in
from queues import until

import scoring
from files import read_star

SMALL = ("--count", 800, "--box", 32, "--pixel-size", 6, "--snr", 0.3)
MOVIES = ("--kind", "movies", "--count", 4, "--width", 512, "--height", 512, "--frames", 6, "--pixel-size", 3)


@pytest.fixture(scope="module")
def sim(module_frazil):
    module_frazil("simulate", *SMALL, "--out", "sim")
    return module_frazil.folder / "sim"


def shares(frazil, job):
    done = np.array([work["items"] for work in frazil.record(job)["task_work"]])
    return done / done.sum()


def both_ways(frazil, job, *command, tasks=2):
    """Runs it as one task into `job`-1, and as several into `job`. Returns the two folders."""
    frazil(*command, "--threads", 1, "--out", f"{job}-1")
    frazil(*command, "--threads", 1, "--tasks", tasks, "--out", job)
    assert frazil.record(job)["incidents"] == []
    assert shares(frazil, job).min() > 0.2 / tasks
    return frazil.folder / f"{job}-1", frazil.folder / job


def difference(folders, name):
    first, second = (mrcfile.read(folder / name) for folder in folders)
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def first_fsc(frazil, job):
    plots = (event for event in frazil.events(job) if event.get("title") == "FSC of the latest iteration")
    return next(plots)["series"][0]["y"]


def test_two_tasks_on_slurm_give_the_one_process_map_also_when_one_is_killed(real_lab, slurm):
    lab, frazil = real_lab, real_lab.frazil
    lab.env = slurm.env
    lab.serve(cluster=slurm.lane())
    sim = lab.base / "sim"
    lab("simulate", "--count", 700, "--box", 48, "--pixel-size", 4, "--snr", 0.1, "--out", sim)
    refine = ("refine", "--particles", sim, "--map", sim / "truth.mrc", "--threads", 1)
    split = lab.queue(*refine, "--tasks", 2)
    lab(*refine, "--out", "whole")
    lab("wait", split)

    killed = lab.queue(*refine, "--tasks", 2)
    reports = until(lambda: [e for e in frazil.events(killed) if e["event"] == "task" and e["task"] == 2][2:])
    os.kill(reports[0]["worker_pid"], signal.SIGKILL)
    lab("wait", killed)
    assert "task 2 was killed by SIGKILL" in lab("log", killed).stdout

    whole, parts, redone = (mrcfile.read(lab.root / job / "map.mrc") for job in ("whole", split, killed))
    truth = mrcfile.read(sim / "truth.mrc")
    shells = [scoring.crossing_shell(scoring.fsc(volume, truth), 0.5) for volume in (whole, parts)]
    reported = [48 * 4 / frazil.results(job)["resolution"] for job in ("whole", split)]
    assert shells[1] == pytest.approx(shells[0], abs=1)
    assert reported[1] == pytest.approx(reported[0], abs=1)
    assert scoring.fsc(whole, parts)[1 : int(shells[0])].min() > 0.5
    assert first_fsc(frazil, split) == pytest.approx(first_fsc(frazil, "whole"), abs=1e-5)
    assert np.array_equal(redone, parts)
    for job in (split, killed):
        assert frazil.record(job)["uses_srun"]
        assert shares(frazil, job) == pytest.approx([0.5, 0.5], abs=0.05)


def test_one_pass_agrees_to_rounding_and_a_bad_image_is_set_aside_by_all(frazil):
    frazil("simulate", *SMALL, "--out", "sim")
    (stack,) = (frazil.folder / "sim").rglob("*.mrcs")
    with mrcfile.mmap(stack, "r+") as file:
        file.data[[3, 790], 5, 5] = np.nan
    folders = both_ways(frazil, "job", "reconstruct", "--particles", "sim/truth.star", tasks=4)
    assert max(difference(folders, name) for name in ("map.mrc", "half_a.mrc", "half_b.mrc")) < 1e-5
    assert len({(folder / "rejected.star").read_text() for folder in folders}) == 1
    assert frazil.results("job")["set_aside"] == 2


def test_classes_agree(frazil, sim):
    command = ("classify-2d", "--particles", sim, "--classes", 4, "--iterations", 5)
    folders = both_ways(frazil, "job", *command)
    first, second = (columns(frazil, folder / "particles.star", "rlnClassNumber") for folder in folders)
    assert np.mean(first == second) > 0.95
    assert difference(folders, "classes.mrcs") < 0.1


def test_followers_go_along_when_a_job_is_finished_early(real_lab, sim):
    lab = real_lab
    process = lab.start("classify-2d", "--particles", sim, "--classes", 2, "--iterations", 200, "--tasks", 2)
    lab.frazil.wait_for("J1", process, count=3, event="task", task=2)
    lab("cancel", "J1", "--keep")
    assert "stopped early" in lab.frazil.finish(process).stderr
    assert lab.frazil.record("J1")["incidents"] == []
    assert shares(lab.frazil, "J1").min() > 0.3


def test_jobs_on_files_give_the_same_files_and_set_the_same_aside(frazil):
    frazil("simulate", *MOVIES, "--out", "sim")
    sorted((frazil.folder / "sim").rglob("*.tif*"))[-1].write_bytes(b"damaged")

    def table(folder, name):
        return (folder / name).read_text().replace("-1/", "/")

    folders = both_ways(frazil, "motion", "motion", "--movies", "sim")
    assert (
        len({table(folder, "micrographs.star") + table(folder, "rejected.star") for folder in folders}) == 1
    )
    sums = [[mrcfile.read(file) for file in sorted(folder.glob("micrographs/*.mrc"))] for folder in folders]
    assert len(sums[0]) == 3
    assert np.array_equal(*sums)
    for job, flags, output in (
        ("ctf", ("--micrographs", "motion"), "micrographs.star"),
        ("pick", ("--micrographs", "ctf", "--diameter", 130), "picks.star"),
        ("extract", ("--micrographs", "ctf", "--picks", "pick", "--box", 48), "particles.star"),
    ):
        assert len({table(folder, output) for folder in both_ways(frazil, job, job, *flags)}) == 1
    assert np.array_equal(images_in(frazil, "extract"), images_in(frazil, "extract-1"))


def second_node(frazil, script):
    """The environment of an allocation whose `srun` runs this shell script, and then the task."""
    srun = frazil.folder / "node/srun"
    srun.parent.mkdir()
    srun.write_text(f'#!/bin/sh\nwhile [ "${{1#-}}" != "$1" ]; do shift; done\n{script}\nexec "$@"\n')
    srun.chmod(0o755)
    return {"PATH": f"{srun.parent}:{os.environ['PATH']}", "SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "2"}


def hide_from_other_folders(frazil, file):
    file.rename(frazil.folder / file.name)
    file.symlink_to(f"/proc/self/cwd/{file.name}")


def test_a_node_that_lacks_a_file_costs_no_file_and_makes_no_choice_of_its_own(frazil):
    frazil("simulate", *MOVIES, "--out", "sim")
    node = second_node(frazil, "cd node")
    hide_from_other_folders(frazil, max((frazil.folder / "sim").rglob("*.tif*")))
    said = frazil("motion", "--movies", "sim", "--nodes", 2, "--out", "motion", env=node).stderr
    assert "could not do 1 of the movies" in said
    assert len(read_star(frazil.folder / "motion/micrographs.star")["micrographs"]["rlnMicrographName"]) == 4

    pick = ("pick", "--micrographs", "motion", "--diameter", 130)
    frazil(*pick, "--out", "whole")
    hide_from_other_folders(frazil, min((frazil.folder / "motion/micrographs").glob("*.mrc")))
    assert "all nodes see the same files" in frazil(*pick, "--nodes", 2, "--out", "split", env=node).stderr
    whole, split = (read_star(frazil.folder / job / "picks.star")["particles"] for job in ("whole", "split"))
    assert split == whole


def test_a_follower_takes_no_table_but_the_leaders(frazil):
    frazil("simulate", *SMALL, "--out", "sim")
    command = ("reconstruct", "--particles", "sim/truth.star", "--threads", 1)
    frazil(*command, "--out", "whole")
    # The leader has read the table by the time that it opens a round.
    change = "until ls -d split/tasks/exchange/*/round-*; do sleep 0.01; done >&2; echo >>sim/truth.star"
    said = frazil(*command, "--nodes", 2, "--out", "split", env=second_node(frazil, change)).stderr
    assert "another input than the first task read: --particles was" in said
    assert "Leave a job's inputs unchanged" in said
    assert difference([frazil.folder / job for job in ("whole", "split")], "map.mrc") < 1e-5


@pytest.mark.full
def test_a_task_that_never_starts_is_awaited_once(frazil, sim):
    command = ("reconstruct", "--particles", sim / "truth.star", "--nodes", 2, "--stall-timeout", 2)
    said = frazil(*command, "--out", "job", env=second_node(frazil, "exec sleep 600")).stderr
    assert "Task 2 has yet to start" in said
    assert [incident["resumed"] for incident in frazil.record("job")["incidents"]] == [False]


def test_a_job_that_refuses_its_input_does_so_once_and_can_be_put_right(frazil, sim):
    command = (
        "classify-2d",
        "--particles",
        sim,
        "--classes",
        2,
        "--iterations",
        5,
        "--tasks",
        2,
        "--out",
        "job",
    )
    assert "larger than the particles' box" in frazil.refuses(*command, "--diameter", 900)
    frazil(*command)


@pytest.mark.parametrize("cards", [1, 2])
def test_each_task_takes_a_gpu_and_none_waits_for_the_leaders(frazil, gpus, gpu_inputs, cards):
    machine = gpus(*(Card() for _ in range(cards)))
    frazil(
        *gpu_inputs.command("reconstruct"), "--tasks", 2, "--device", "gpu", "--out", "job", env=machine.env
    )
    record = frazil.record("job")
    assert [work["device"] for work in record["task_work"]] == ["gpu"] * cards
    assert any("Task 2 waits for a GPU" in warning for warning in record["warnings"]) == (cards == 1)
    assert difference((gpu_inputs.on_the_cpu("reconstruct"), frazil.folder / "job"), "map.mrc") < 1e-3


@pytest.mark.full
def test_auto_splits_the_steps_that_can_be(frazil):
    frazil("simulate", "--count", 120, "--box", 24, "--pixel-size", 8, "--snr", 0.5, "--out", "sim")
    frazil("auto", "--particles", "sim", "--tasks", 2, "--threads", 1, "--out", "auto")
    records = [frazil.record(folder) for folder in (frazil.folder / "auto").glob("J*")]
    ran = {record["type"]: (len(record["task_work"]), record["threads"]) for record in records}
    assert ran["classify-2d"] == ran["ab-initio"] == (2, 1)
    assert ran["import"] == (0, 2)
    assert not any(record["incidents"] for record in records)


UNPOSED, POSED = ("--particles", "{}", "--map", "{}"), ("--particles", "{}/truth.star")


@pytest.mark.parametrize(
    ("job", "flags", "output"),
    [
        ("refine-local", (*POSED, "--map", "{}", "--mask", "mask"), "map.mrc"),
        *(
            pytest.param(*case, marks=pytest.mark.full)
            for case in (
                ("refine", (*UNPOSED, "--refine-ctf"), "map.mrc"),
                ("refine-nonuniform", UNPOSED, "map.mrc"),
                ("refine-heterogeneous", (*UNPOSED, "--decoys", "1"), "class_01.mrc"),
                ("ab-initio", ("--particles", "{}", "--starts", "1"), "map.mrc"),
            )
        ),
    ],
)
def test_other_jobs_on_particles_agree(frazil, sim, job, flags, output):
    frazil("make-mask", "--map", sim, "--out", "mask")
    folders = both_ways(frazil, "job", job, *(word.format(sim) for word in flags), tasks=4)
    assert scoring.fsc(*(mrcfile.read(folder / output) for folder in folders))[1:8].min() > 0.95


@pytest.mark.parametrize(
    ("job", "flags", "label"),
    [
        ("classify-3d", ("--classes", 2), "rlnClassNumber"),
        pytest.param(
            "variability", ("--components", 1, "--clusters", 2), "frazilLatent1", marks=pytest.mark.full
        ),
    ],
)
def test_two_states_are_found_alike(frazil, job, flags, label):
    frazil("simulate", *SMALL, "--swing", 12, "--states", 2, "--domain-share", 0.5, "--out", "sim")
    folders = both_ways(frazil, "job", job, "--particles", "sim/truth.star", *flags)
    found = (columns(frazil, folder / "particles.star", label).ravel() for folder in folders)
    assert np.corrcoef(*found)[0, 1] > 0.999
    assert difference(folders, "map.mrc") < 1e-3


@pytest.mark.full
def test_polish_agrees(frazil):
    from test_polish import POLISH, prepare

    prepare(frazil, "--count", 4, "--particle-motion", 5, "--box", 96)
    folders = both_ways(frazil, "job", *POLISH)
    assert (
        len({len(read_star(folder / "particles.star")["particles"]["rlnImageName"]) for folder in folders})
        == 1
    )
    assert np.corrcoef(images_in(frazil, "job").ravel(), images_in(frazil, "job-1").ravel())[0, 1] > 0.999
