"""Runs each fuzz target in turn for a set CPU time, and goes on from the inputs that earlier runs kept.

A finding is saved in WORK/findings. To see it again:  FRAZIL_FUZZ_TARGET=TARGET build/fuzz/frazil_fuzz FILE
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = sorted(file.stem for file in (ROOT / "tests/fuzz/targets").glob("*.cpp"))
LIMITS = ["-max_len=8192", "-rss_limit_mb=3072", "-malloc_limit_mb=512", "-timeout=300"]
# The unpackers' windows have limits of their own, of 2 GB, and are touched only as far as they are filled.
OWN_LIMITS = {"mrc": ["-malloc_limit_mb=2100"]}
# libFuzzer reads at most -max_len bytes of each.
PUBLIC_SEEDS = {
    "star": ("*.star", "*.cbox"),
    "cryosparc": ("*.csg",),
    "picks": ("*.box", "*.txt"),
    "records": ("*.mdoc", "*.xml"),
}
# The literals of these sources make a target's dictionary.
VOCABULARIES = {
    "star": (
        "formats/particle_*.cpp",
        "formats/motion_file.cpp",
        "formats/exposure_table.cpp",
        "formats/foreign/relion_pipeline.cpp",
    ),
    "cryosparc": ("formats/cryosparc*.cpp", "formats/record_array.cpp"),
    "picks": ("formats/file_kind.cpp",),
    "records": ("formats/acquisition.cpp", "formats/defects.cpp"),
    "stored": ("jobs/record.cpp", "jobs/json.hpp", "jobs/events.cpp"),
    "toml": ("engine/lanes/lanes.cpp", "engine/workflow_file.cpp"),
    "values": ("jobs/expression/*.cpp",),
    "messages": ("engine/lanes/slurm_driver.cpp",),
}
EXTREMES = ("nan", "-inf", "1e308", "1e-320", "2147483648", "-2147483648", "18446744073709551615")


@dataclass
class Run:
    cpu_seconds: float
    executions: int
    finding: str  # what the sanitizer or libFuzzer said, if it ended the run


def dictionary(target: str) -> str:
    words = set(EXTREMES)
    for pattern in VOCABULARIES.get(target, ()):
        for file in (ROOT / "src").glob(pattern):
            words.update(re.findall(r'"([\w/<>=!.-]{2,40})"', file.read_text(encoding="utf-8"), re.ASCII))
    return "".join(f'"{word}"\n' for word in sorted(words))


def add_public_seeds(target: str, folder: Path) -> None:
    if data := os.environ.get("FRAZIL_DATA"):
        for pattern in PUBLIC_SEEDS.get(target, ()):
            for file in Path(data, "formats/real").glob(pattern):
                shutil.copyfile(file, folder / file.name)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(command: list[str], environment: dict[str, str], seconds: float, log: Path) -> Run:
    """libFuzzer's own -max_total_time is on the wall's clock, which says little on a busy machine."""
    used = 0.0
    with log.open("wb") as output, subprocess.Popen(command, env=environment, stderr=output) as process:
        while process.poll() is None:
            if (used := cpu_seconds(process.pid)) >= seconds:
                process.send_signal(signal.SIGUSR1)  # It ends after the input that it is at.
            time.sleep(0.5)
    said = log.read_text(encoding="utf-8", errors="replace")
    counts = re.findall(r"number_of_executed_units: (\d+)", said)
    causes = re.findall(r"what\(\): .*|SUMMARY: .*", said) or [f"exit status {process.returncode}"]
    return Run(used, int(counts[-1]) if counts else 0, causes[0] if process.returncode else "")


def fuzz(program: Path, target: str, seconds: float, work: Path, scratch: Path) -> Run:
    corpus, seeds, words = work / "corpus" / target, scratch / "seeds" / target, scratch / f"{target}.dict"
    for folder in (corpus, seeds, work / "findings", work / "logs"):
        folder.mkdir(parents=True, exist_ok=True)
    add_public_seeds(target, seeds)
    words.write_text(dictionary(target), encoding="utf-8")
    command = [str(program), *LIMITS, *OWN_LIMITS.get(target, []), f"-dict={words}", "-print_final_stats=1"]
    command += ["-reload=0", f"-artifact_prefix={work}/findings/{target}-", str(corpus), str(seeds)]
    environment = {
        "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=0",  # A finding's replay has the stacks.
        "UBSAN_OPTIONS": "print_stacktrace=1",
        **os.environ,
        "FRAZIL_FUZZ_TARGET": target,
        "TMPDIR": str(scratch),
    }
    return run_for(command, environment, seconds, work / "logs" / f"{target}.log")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time for each (default: 600)")
    parser.add_argument("--program", type=Path, default=ROOT / "build/fuzz/frazil_fuzz")
    parser.add_argument("--work", type=Path, default=ROOT / "build/fuzz/work", help="keeps inputs and logs")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; choose among {', '.join(TARGETS)}")

    has_findings = False
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="frazil-fuzz-", dir=memory) as scratch:
        subprocess.run([sys.executable, ROOT / "tests/fuzz/seeds.py", Path(scratch, "seeds")], check=True)
        for target in arguments.targets or TARGETS:
            run = fuzz(arguments.program, target, arguments.seconds, arguments.work, Path(scratch))
            line = f"{target:<10} {run.cpu_seconds:5.0f} s {run.executions:>10} inputs  "
            line += run.finding or "no finding"
            print(line, flush=True)
            with (arguments.work / "summary.txt").open("a", encoding="utf-8") as summary:
                print(line, file=summary)
            has_findings |= bool(run.finding)
    if has_findings:
        print(f"See {arguments.work}/logs, and the inputs in {arguments.work}/findings.")
    return int(has_findings)


if __name__ == "__main__":
    sys.exit(main())
