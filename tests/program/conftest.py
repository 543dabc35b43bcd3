"""Fixtures for tests that run the program as a user would.

FRAZIL_PROGRAM names the program (by default bin/frazil), and FRAZIL_DATA the folder of public data.
"""

import functools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from emulated_gpus import Machine

REPOSITORY = Path(__file__).resolve().parents[2]
TIMEOUT = 600  # seconds; it only keeps a hung test from hanging the suite

# Tests give the same results on a machine that has a GPU. Those that want one ask for the fixture `gpus`.
os.environ["CUDA_VISIBLE_DEVICES"] = ""
pytest.register_assert_rewrite("gpu_jobs", "posed_jobs", "queues", "served", "sessions")


class Frazil:
    """Runs the program in `folder`. Keywords go to subprocess; `env` sets variables, or None unsets them."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder
        self._processes = []

    def start(self, *arguments, env=None, **options):
        defaults = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.program, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            env={name: value for name, value in (os.environ | (env or {})).items() if value is not None},
            encoding="utf-8",
            errors="replace",
            **(defaults | options),
        )
        self._processes.append(process)
        return process

    def __call__(self, *arguments, status=0, **options):
        """Runs to the end and checks the exit status, unless `status` is None."""
        return self.finish(self.start(*arguments, **options), status)

    def refuses(self, *arguments, **options):
        """Expects exit status 2, and returns the message."""
        return self(*arguments, status=2, **options).stderr

    def record(self, job):
        return json.loads((self.folder / job / "job.json").read_text())

    def results(self, job):
        return self.record(job)["results"]

    def events(self, job):
        """The whole lines of events.jsonl so far."""
        try:
            lines = (self.folder / job / "events.jsonl").read_bytes().split(b"\n")[:-1]
        except FileNotFoundError:  # not yet, or --overwrite has just set it aside
            return []
        return [json.loads(line) for line in lines]

    def steps(self, job):
        """The names of the steps begun so far."""
        return [event["step"] for event in self.events(job) if event["event"] == "step"]

    def wait_for(self, job, process, count=1, **fields):
        """Waits until `count` events of a running job have these fields."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            has_ended = process.poll() is not None
            if sum(fields.items() <= event.items() for event in self.events(job)) >= count:
                return
            assert not has_ended, f"it ended with no event {fields}:\n{process.communicate()[1]}"
            assert time.monotonic() < deadline, f"there was no event {fields}"
            time.sleep(0.005)

    def finish(self, process, status=0):
        """Waits for a started process, and checks its exit status, unless `status` is None."""
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        assert status in (None, process.returncode), f"exit {process.returncode}:\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with process:
                process.kill()


class Trial(Frazil):
    """Runs the framework around the job types of trial.cpp."""

    def fault(self, text):
        """Sets what goes wrong at which step, as in "hang 3"; "" for nothing."""
        (self.folder / "fault.new").write_text(text)
        (self.folder / "fault.new").replace(self.folder / "fault")

    def start_held(self, *arguments, fault="hold", step=3, **options):
        """Starts `count` in the folder "job", and returns once it stands at that step."""
        self.fault(f"{fault} {step}")
        process = self.start("count", "--out", "job", *arguments, **options)
        self.wait_for("job", process, event="step", step=f"Step {step}")
        return process

    def files(self, job="job"):
        """The content of every file in a job's folder, by its path there."""
        files = (file for file in (self.folder / job).rglob("*") if file.is_file())
        return {str(file.relative_to(self.folder / job)): file.read_bytes() for file in files}


@pytest.fixture(scope="session")
def program():
    path = Path(os.environ.get("FRAZIL_PROGRAM", REPOSITORY / "bin/frazil")).resolve()
    assert path.is_file(), f"{path} is missing: run make, or set FRAZIL_PROGRAM"
    return path


@pytest.fixture(scope="session", autouse=True)
def _own_instance(tmp_path_factory):
    """No test touches the instance, or the cache, of whoever runs it."""
    os.environ["FRAZIL_HOME"] = str(tmp_path_factory.mktemp("instance"))
    os.environ.pop("FRAZIL_CACHE", None)


@pytest.fixture
def frazil(program, tmp_path):
    """Runs the program in the test's tmp_path."""
    with Frazil(program, tmp_path) as runner:
        yield runner


@pytest.fixture(scope="session")
def build(program):
    """The folder in which the program was built."""
    return REPOSITORY / "build/release" if program.parent == REPOSITORY / "bin" else program.parent


@pytest.fixture(scope="session")
def gpus(build, tmp_path_factory):
    """Makes an emulated machine: see emulated_gpus.py."""
    return lambda *cards, **settings: Machine(
        build / "tests/emulator", tmp_path_factory.mktemp("machine"), *cards, **settings
    )


@pytest.fixture(scope="session")
def gpu_inputs(program, tmp_path_factory):
    from gpu_jobs import Inputs

    with Frazil(program, tmp_path_factory.mktemp("inputs")) as runner:
        yield Inputs(runner)


@pytest.fixture
def gpu_job(frazil, gpu_inputs):
    """Starts a tiny job of gpu_jobs.py on an emulated machine: gpu_job(machine, "--gpus", 2)."""
    from gpu_jobs import Job

    return functools.partial(Job, frazil, gpu_inputs)


@pytest.fixture
def trial(build, tmp_path):
    assert (build / "tests/frazil_trial").is_file(), f"frazil_trial is not built in {build}: run make test"
    with Trial(build / "tests/frazil_trial", tmp_path) as runner:
        yield runner


@pytest.fixture
def lab(trial):
    """A project and an instance, with the job types of trial.cpp: see queues.py."""
    from queues import Lab

    with Lab(trial) as made:
        yield made


@pytest.fixture
def real_lab(frazil):
    """The same with the real job types."""
    from queues import Lab

    with Lab(frazil) as made:
        yield made


@pytest.fixture(scope="session")
def slurm():
    from cluster import Slurm

    with Slurm() as started:
        yield started


@pytest.fixture(scope="session")
def sshd():
    from cluster import Sshd

    with Sshd() as started:
        yield started


@pytest.fixture(scope="module")
def module_frazil(program, tmp_path_factory):
    """The same in a folder that a module's tests share, for jobs that several of them look at."""
    with Frazil(program, tmp_path_factory.mktemp("shared")) as runner:
        yield runner


@pytest.fixture(scope="module")
def site(module_frazil):
    """A server with an administrator, which a module's tests share: see served.py."""
    from served import Site

    return Site(module_frazil).with_admin()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("FRAZIL_DATA", "")
    if not os.path.isdir(folder):
        pytest.skip("FRAZIL_DATA names no folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def relion():
    """Runs a RELION program, from RELION_BIN or else the path: relion("relion_project", ..., cwd=folder)."""
    found = shutil.which("relion_reconstruct", path=os.environ.get("RELION_BIN"))
    if found is None:
        pytest.skip("RELION is not installed")

    def run(name, *arguments, cwd):
        command = [Path(found).with_name(name), *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run
