"""Runs RELION: the one on the path, or the build whose folder of programs RELION_BIN names."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from measure import Command, Cost, measure

ACCELERATED_NOTE = "RELION 5's CPU-accelerated build is about 4.5 times as fast as Debian's RELION."

MPI_FLAGS = """--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader
    --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"""

REFINE_FLAGS = """--auto_refine --split_random_halves --firstiter_cc --ctf --zero_mask --flatten_solvent
    --norm --scale --oversampling 1 --offset_range 5 --offset_step 2 --healpix_order 2
    --auto_local_healpix_order 4 --auto_ignore_angles --auto_resol_angles --low_resol_join_halves 40 --pad 2
    --preread_images --dont_combine_weights_via_disc --pool 30 --random_seed 1"""


@dataclass(frozen=True)
class Run:
    map: Path
    particles: Path
    cost: Cost


def find_programs() -> Path | None:
    if named := os.environ.get("RELION_BIN"):
        folder = Path(named).resolve()
        if not (folder / "relion_refine_mpi").is_file():
            raise SystemExit(f"RELION_BIN: {folder} has no relion_refine_mpi. Name the build's bin folder.")
        return folder
    found = shutil.which("relion_refine_mpi")
    return Path(found).parent if found else None


def processor_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


@dataclass(frozen=True)
class Relion:
    programs: Path
    work: Path
    cores: int
    keep: bool

    @cached_property
    def version(self) -> str:
        lines = self._ask("--version").strip().splitlines()
        return lines[0].removeprefix("RELION version:").strip() if lines else "unknown"

    @cached_property
    def accelerated(self) -> bool:
        return "--cpu " in self._ask()

    @property
    def is_debians(self) -> bool:
        """Speed floors are set against this build."""
        return self.version.startswith("3.1") and not self.accelerated

    def reconstruct(self, out: str, particles: str, symmetry: str) -> Run:
        command: Command = [self.programs / "relion_reconstruct", "--i", particles, "--o", f"{out}/map.mrc"]
        cost = self._run([*command, "--sym", symmetry, "--ctf", "--pad", 2], out, [particles])
        return Run(self.work / out / "map.mrc", self.work / particles, cost)

    def refine(
        self, out: str, particles: str, start: str, *, symmetry: str, diameter: float, low_pass: float
    ) -> Run:
        """One leader, which mostly waits, and one process for each half set."""
        command: Command = [
            *f"mpirun {MPI_FLAGS} -n 3".split(),
            self.programs / "relion_refine_mpi",
            *("--i", particles, "--ref", start, "--o", f"{out}/run", "--sym", symmetry),
            *("--particle_diameter", diameter, "--ini_high", low_pass, "--j", max(1, self.cores // 2)),
            *REFINE_FLAGS.split(),
            *(["--cpu"] if self.accelerated else []),
            *(["--ctf_corrected_ref"] if self.version.startswith("3") else []),
        ]
        cost = self._run(command, out, [particles, start])
        return Run(self.work / out / "run_class001.mrc", self.work / out / "run_data.star", cost)

    def _ask(self, *flags: str) -> str:
        answer = subprocess.run(
            [self.programs / "relion_refine", *flags], capture_output=True, text=True, check=False
        )
        return answer.stdout + answer.stderr

    def _run(self, command: Command, out: str, inputs: list[str]) -> Cost:
        folder = self.work / out
        record = folder / "benchmark.json"
        identity = {
            "format": 1,
            "command": [str(word) for word in command],
            "version": self.version,
            "machine": [platform.node(), processor_name(), self.cores],
            "inputs": [hashlib.sha256((self.work / name).read_bytes()).hexdigest() for name in inputs],
        }
        if self.keep and record.exists() and (kept := json.loads(record.read_text()))["identity"] == identity:
            print(f"  RELION's result is the one kept from this machine's run of {kept['time']}.")
            return Cost(**kept["cost"])
        shutil.rmtree(folder, ignore_errors=True)
        print("  $", *command)
        cost = measure(command, self.work, folder / "log.txt")
        time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        record.write_text(json.dumps({"identity": identity, "cost": asdict(cost), "time": time}, indent=1))
        return cost
