"""A project with an instance and a scheduler of its own.

def test_a_chain(lab):
    lab.serve(local={"kind": "local", "cores": 2})
    lab("wait", lab.queue("work", "--after", lab.queue("work")))
"""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

TIMEOUT = 300  # seconds; it only keeps a hung test from hanging the suite
NASTY = "a b'c\"d $(touch pwned) `touch pwned` ; %j \\n\ne"


def until(condition, explain=str):
    """Returns its first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return value


class Lab:
    def __init__(self, frazil):
        self.frazil = frazil
        self.base = frazil.folder
        self.home = self.base / "instance"
        self.home.mkdir()
        self.env = {}
        self.scheduler = None
        self.use_project("project")

    def use_project(self, name):
        self.frazil("init", self.base / name)
        self.root = self.frazil.folder = self.base / name

    def environment(self):
        return {"FRAZIL_HOME": str(self.home), "TRIAL_OWNER": str(self.base)} | self.env

    def __call__(self, *arguments, **options):
        return self.frazil(*arguments, env=self.environment(), **options)

    def start(self, *arguments, **options):
        return self.frazil.start(*arguments, env=self.environment(), **options)

    def refuses(self, *arguments):
        return self(*arguments, status=2).stderr

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def set_lanes(self, **lanes):
        """The `work` job reports the lane that it ran on."""
        text = ""
        for name, lane in lanes.items():
            setup = f"export TRIAL_LANE={name} TRIAL_OWNER='{self.base}'\n" + lane.get("setup", "")
            text += f"[lanes.{name}]\n" + "".join(
                f"{key} = {json.dumps(value)}\n" for key, value in (lane | {"setup": setup}).items()
            )
        (self.home / "lanes.new").write_text(text)
        (self.home / "lanes.new").replace(self.home / "lanes.toml")

    def serve(self, **lanes):
        if lanes:
            self.set_lanes(**lanes)
        with (self.base / "scheduler.log").open("a") as log:
            self.scheduler = self.start("serve", "--port", 0, stdout=log, stderr=log)
        until(lambda: self.json("status")["running"], self.scheduler_log)

    def kill_scheduler(self):
        self.scheduler.kill()
        self.scheduler.wait()

    def scheduler_log(self):
        return (self.base / "scheduler.log").read_text()

    def queue(self, *arguments, **options):
        """Returns the job's name."""
        return self(*arguments, "--queue", **options).stdout.strip()

    def job(self, name):
        return self.json("jobs", name)[0]

    def states(self):
        return {job["id"]: job["state"] for job in self.json("jobs")}

    def until(self, name, **fields):
        """Waits until each of these fields of a job holds that text, and returns the job."""

        def matches():
            job = self.job(name)
            return all(text in (job[field] or "") for field, text in fields.items()) and job

        return until(matches, lambda: f"{self.job(name)}\n{self('log', name).stdout}")

    def tell(self, what, name):
        """See trial_work.cpp. Returns the file, whose removal takes that back."""
        (self.root / f"{what}-{name}").touch()
        return self.root / f"{what}-{name}"

    def next_name(self):
        return f"J{len(list(self.root.glob('J*'))) + 1}"

    def hold(self, *arguments):
        """Queues a job that works until it is released, and waits until it does."""
        self.tell("hold", self.next_name())
        name = self.queue("work", *arguments)
        self.until_working(name)
        return name

    def until_working(self, name, count=1):
        until(
            lambda: self.frazil.steps(name).count("Working") >= count,
            lambda: self("log", name).stdout,
        )

    def release(self, *names):
        for name in names:
            (self.root / f"hold-{name}").unlink()

    def attempts(self, name, file="verdict"):
        """That file of each attempt that has one."""
        files = sorted(
            (self.root / name).glob(f"queue/[0-9]*/{file}.json"), key=lambda path: int(path.parent.name)
        )
        return [json.loads(path.read_text()) for path in files]

    def causes(self, name):
        """Once the scheduler has closed every attempt."""
        until(lambda: len(self.attempts(name)) == len(self.attempts(name, "launch")))
        return [verdict["cause"] for verdict in self.attempts(name)]

    def ledger(self):
        """For each worker that started: itself, then those alive, each as (job, lane, threads)."""
        lines = (self.root / "ledger.txt").read_text().splitlines()
        return [
            [
                (job, lane, int(threads))
                for job, lane, threads, _ in (word.split(":") for word in line.split())
            ]
            for line in lines
        ]

    def order_of_starts(self):
        return [line[0][0] for line in self.ledger()]

    def processes(self, flag=""):
        """Those that this lab's commands have started, on whatever lane, and that have this argument."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_ours = f"TRIAL_OWNER={self.base}".encode() in (folder / "environ").read_bytes().split(
                    b"\0"
                )
                if is_ours and flag.encode() in (folder / "cmdline").read_bytes():
                    found.append(int(folder.name))
        return sorted(found)

    def signal(self, name, number, *roles):
        record = self.frazil.record(name)
        for role in roles:
            os.kill(record[f"{role}_pid"], number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.scheduler:
            self.kill_scheduler()
        for pid in self.processes():
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
