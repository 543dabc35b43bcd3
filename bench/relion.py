"""Runs RELION: the one on the path, or the build whose folder of programs RELION_BIN names."""

import hashlib
import json
import os
import platform
import re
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

# The defaults of RELION's interface.
COMMON_FLAGS = (
    "--ctf --zero_mask --flatten_solvent --oversampling 1 --preread_images --pool 30 --random_seed 1"
)
CLASSIFY_FLAGS = "--iter 25 --tau2_fudge 2 --norm --scale --psi_step 12 --offset_range 5 --offset_step 2"
MOTION_FLAGS = "--use_own --patch_x 5 --patch_y 5 --bfactor 150 --dose_weighting"
AB_INITIO_FLAGS = "--denovo_3dref --K 1 --sym C1 --healpix_order 1 --offset_range 6 --offset_step 4 --pad 1"


@dataclass(frozen=True)
class Run:
    map: Path
    particles: Path
    cost: Cost


@dataclass(frozen=True)
class LongRun:
    """A job that may have been stopped before its end."""

    folder: Path
    cost: Cost

    @property
    def reached(self) -> str:
        found = re.findall(
            r"iteration \d+(?: of \d+)?", (self.folder / "log.txt").read_text(errors="replace")
        )
        return f"in {found[-1]}" if found else "before its first iteration"

    def last(self, ending: str) -> Path:
        """Of the files that each iteration writes, such as data.star."""
        return max(self.folder.glob(f"run_it*_{ending}"))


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
        self,
        out: str,
        particles: str,
        start: str,
        *,
        symmetry: str,
        diameter: float,
        low_pass: float,
        limit: float | None = None,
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
        cost = self._run(command, out, [particles, start], limit)
        return Run(self.work / out / "run_class001.mrc", self.work / out / "run_data.star", cost)

    def classify_2d(
        self, out: str, particles: str, *, classes: int, diameter: float, limit: float | None
    ) -> LongRun:
        return self._optimise(out, particles, diameter, f"--K {classes} {CLASSIFY_FLAGS}", limit)

    def ab_initio(self, out: str, particles: str, *, diameter: float, limit: float | None) -> LongRun:
        method = "--sgd" if self.version.startswith("3") else "--grad --iter 200"
        return self._optimise(out, particles, diameter, f"{method} {AB_INITIO_FLAGS}", limit)

    def correct_motion(self, out: str, data: str, *, dose_per_frame: float) -> Cost:
        """Of the movies that `frazil simulate` wrote to a folder."""
        command: Command = [
            self.programs / "relion_run_motioncorr",
            *("--i", f"{data}/movies.star", "--o", f"{out}/", "--gainref", f"{data}/gain.mrc"),
            *("--dose_per_frame", dose_per_frame, "--j", self.cores),
            *MOTION_FLAGS.split(),
        ]
        return self._run(command, out, [f"{data}/movies.star", f"{data}/gain.mrc"])

    def tool(
        self,
        program: str,
        out: str,
        flags: str,
        inputs: list[str],
        processes: int = 1,
        limit: float | None = None,
    ) -> Cost:
        """Any other of its programs. No flag may hold a space."""
        launcher = f"mpirun {MPI_FLAGS} -n {processes}".split() if processes > 1 else []
        name = f"relion_{program}_mpi" if launcher else f"relion_{program}"
        return self._run([*launcher, self.programs / name, *flags.split()], out, inputs, limit)

    def _optimise(
        self, out: str, particles: str, diameter: float, flags: str, limit: float | None
    ) -> LongRun:
        command: Command = [
            self.programs / "relion_refine",
            *("--i", particles, "--o", f"{out}/run", "--particle_diameter", diameter, "--j", self.cores),
            *f"{COMMON_FLAGS} {flags}".split(),
            *(["--cpu"] if self.accelerated else []),
        ]
        return LongRun(self.work / out, self._run(command, out, [particles], limit))

    def _ask(self, *flags: str) -> str:
        answer = subprocess.run(
            [self.programs / "relion_refine", *flags], capture_output=True, text=True, check=False
        )
        return answer.stdout + answer.stderr

    def _run(self, command: Command, out: str, inputs: list[str], limit: float | None = None) -> Cost:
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
            cost = Cost(**kept["cost"])
            if not cost.stopped or (limit is not None and cost.seconds >= limit):
                print(f"  RELION's result is the one kept from this machine's run of {kept['time']}.")
                return cost
        shutil.rmtree(folder, ignore_errors=True)
        print("  $", *command)
        cost = measure(command, self.work, folder / "log.txt", limit)
        time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
        record.write_text(json.dumps({"identity": identity, "cost": asdict(cost), "time": time}, indent=1))
        return cost
