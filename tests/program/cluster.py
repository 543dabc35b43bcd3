"""A real one-node Slurm and a real sshd, from Debian's packages, on loopback and in folders of their own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from queues import until

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=256
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
JobAcctGatherType=jobacct_gather/linux
{memory_kill}
JobAcctGatherFrequency=task=1
ReturnToService=2
KillWait=5
GresTypes=gpu
FirstJobId=1
DebugFlags=NO_CONF_HASH
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Gres=gpu:fake:2
{more_nodes}PartitionName=main Nodes=ALL Default=YES MaxTime=60 State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""
OTHER_NODE = "NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs=8 RealMemory=16000\n"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def descendants(pid):
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                children.append(int(stat.parent.name))
        except (OSError, IndexError):
            continue
    return [each for child in children for each in (child, *descendants(child))]


class Service:
    """Its daemons stay in the foreground, as children of the tests."""

    def __init__(self, *programs):
        search = os.environ["PATH"] + ":/usr/sbin"
        self.programs = {name: shutil.which(name, path=search) for name in programs}
        if os.geteuid() != 0 or None in self.programs.values():
            pytest.skip(f"it needs root, and {', '.join(programs)}")
        # Short, as it holds a socket, and open to all, as munge demands.
        self.folder = Path(tempfile.mkdtemp(prefix="frazil-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.env = {}
        self.daemons = {}

    def run(self, name, *arguments, check=True):
        command = [self.programs.get(name, name), *map(str, arguments)]
        return subprocess.run(
            command, env=os.environ | self.env, capture_output=True, text=True, check=check
        ).stdout

    def launch(self, name, *arguments, key=None):
        with (self.folder / f"{name}.out").open("a") as log:
            command = [self.programs[name], *map(str, arguments)]
            self.daemons[key or name] = subprocess.Popen(
                command,
                env=os.environ | self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def kill(self, name):
        """With its helpers and its connections. What has detached from it lives on."""
        daemon = self.daemons.pop(name)
        for pid in descendants(daemon.pid):
            try:
                if Path(f"/proc/{pid}/comm").read_text().startswith(("sshd", "slurm")):
                    os.kill(pid, 9)
            except OSError:
                continue
        daemon.kill()
        daemon.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in reversed(list(self.daemons)):
            self.kill(name)
        for folder in Path("/proc").glob("[0-9]*"):  # Slurm's step daemons detach, but keep their folder.
            with suppress(OSError):
                if (folder / "cwd").readlink() == self.folder:
                    os.kill(int(folder.name), 9)
        shutil.rmtree(self.folder)


class Slurm(Service):
    def __init__(self, more_nodes=0):
        """Further nodes are this machine too, each with a slurmd of its own."""
        super().__init__("slurmctld", "slurmd", "munged", "mungekey", "sbatch")
        folder = self.folder
        self.node = socket.gethostname().partition(".")[0]
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        others = [f"other{number}" for number in range(more_nodes)]
        lines = "".join(OTHER_NODE.format(name=name, host=self.node, port=free_port()) for name in others)
        # The sanitizers' own memory is more than a small job asks for.
        kill = "" if os.environ.get("FRAZIL_SANITIZED") else "JobAcctGatherParams=OverMemoryKill"
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(
                host=self.node,
                folder=folder,
                ports=(free_port(), free_port()),
                more_nodes=lines,
                memory_kill=kill,
            )
        )
        (folder / "gres.conf").write_text(
            f"NodeName={self.node} Name=gpu Type=fake File={folder}/gpu[0-1] Flags=nvidia_gpu_env\n"
        )
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for name in ("state", "spool"):
            (folder / name).mkdir()
        for name in ("gpu0", "gpu1"):
            (folder / name).symlink_to("/dev/null")
        self.run("mungekey", "-c", "-k", folder / "munge.key")
        files = {
            "key-file": "munge.key",
            "socket": "munge.sock",
            "pid-file": "munge.pid",
            "seed-file": "munge.seed",
        }
        self.launch("munged", "-F", *(f"--{flag}={folder / name}" for flag, name in files.items()))
        until((folder / "munge.sock").exists)
        self._first_number = 1
        self.start_controller()
        for name in (self.node, *others):
            self.launch("slurmd", "-D", "-N", name, key=f"slurmd {name}")
        until(lambda: self.run("sinfo", "-h", "-p", "main", "-o", "%t", check=False).strip() == "idle")

    def start_controller(self, reuses_numbers=False):
        """After a crash it would give its latest numbers again, and might then drain its node."""
        if not reuses_numbers:
            self._first_number += 10_000
            file = self.folder / "slurm.conf"
            file.write_text(re.sub(r"FirstJobId=\d+", f"FirstJobId={self._first_number}", file.read_text()))
        self.launch("slurmctld", "-D")

    def resume_node(self):
        """What its administrator would do. It does not wait for a controller that is down."""
        self.run("timeout", 1, "scontrol", "update", f"node={self.node}", "state=resume", check=False)

    def jobs(self, fields="%i"):
        """Those that wait or run."""
        return self.run("squeue", "-h", "-o", fields).splitlines()

    def lane(self, **settings):
        return {"kind": "slurm", "poll": 0.5, "lost_after": 10, "job_cores": 1} | settings


class Sshd(Service):
    def __init__(self):
        super().__init__("sshd", "ssh", "ssh-keygen")
        self.port = free_port()
        for key in ("host", "user"):
            self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host\nPidFile none\nUsePAM yes\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\nStrictModes no\nAuthenticationMethods publickey\n"
            "SetEnv CUDA_VISIBLE_DEVICES=\n"
        )
        (self.folder / "known").write_text(
            f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}"
        )
        # Both names lead here. The second goes to a port at which nothing of ours listens.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))
        (self.folder / "config").write_text(
            f"Host dead\nPort {self._closed.getsockname()[1]}\nHost *\nHostName 127.0.0.1\nPort {self.port}\n"
            f"IdentityFile {self.folder}/user\nUserKnownHostsFile {self.folder}/known\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        Path("/run/sshd").mkdir(exist_ok=True)
        self.start()

    def start(self):
        self.launch("sshd", "-D", "-e", "-f", self.folder / "sshd_config")
        until(lambda: self.run("ssh", "-F", self.folder / "config", "node1", "echo up", check=False))

    def lane(self, **settings):
        """Any host is this machine, except "dead"."""
        options = ["-F", str(self.folder / "config")]
        return {
            "kind": "ssh",
            "hosts": ["node1"],
            "options": options,
            "poll": 0.5,
            "lost_after": 10,
        } | settings

    def __exit__(self, *_):
        self._closed.close()
        super().__exit__()
