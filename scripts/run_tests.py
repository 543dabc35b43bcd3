"""Runs the C++, Python and web tests of one build, and counts them together."""

import argparse
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]

# These spend most of their time waiting, or on one core, so they run beside those that compute.
WAITING = (
    "api_*",
    "auto_emulated",
    "bench*",
    "cache",
    "doctor",
    "faults",
    "gpu_*",
    "job_folder",
    "lanes",
    "live",
    "project",
    "project_jobs",
    "queue*",
    "tasks",
)


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    # GoogleTest marks a DISABLED_ test as not run.
    return "skipped" if case.find("skipped") is not None or case.get("status") == "notrun" else "passed"


def summarise(reports: Path, runners_passed: bool, allow_skips: bool) -> int:
    """Prints the count of the tests in a folder of JUnit reports, and returns the exit status."""
    counts: Counter[str] = Counter()
    for report in sorted(reports.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            counts[result := outcome(case)] += 1
            if result != "passed":
                print(f"{result}: {case.get('classname')}.{case.get('name')}")
    if not runners_passed:
        counts["failed"] = max(counts["failed"], 1)  # A program that crashes writes no report.
    has_forbidden_skips = counts["skipped"] > 0 and not allow_skips
    if has_forbidden_skips:
        print("No test may be skipped here. See .ci/run for what the tests need.")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0 or counts["passed"] == 0 or has_forbidden_skips)


def run_in_turn(commands: list[list[str]], environment: dict[str, str], is_quiet: bool) -> bool:
    """If `is_quiet`, each one's output comes when it has ended."""
    passed = True
    for command in commands:
        output = subprocess.PIPE if is_quiet else None
        done = subprocess.run(
            command,
            cwd=ROOT,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        print(f"\n{done.stdout}" if is_quiet else "", end="", flush=True)
        passed &= done.returncode == 0
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build's folder")
    parser.add_argument("--no-skips", action="store_true", help="fail if a test is skipped")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--full", action="store_true", help="add the tests marked full")
    kinds.add_argument("--sanitized", action="store_true", help="leave out the tests marked unsanitized")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    reports = build / "test-reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    # Property tests take the same cases every time, unless the caller sets RC_PARAMS.
    environment = {"RC_PARAMS": "seed=1", **os.environ}
    environment |= {"GTEST_OUTPUT": f"xml:{reports}/", "FRAZIL_PROGRAM": str(build / "frazil")}
    markers = "" if arguments.full else "not full and not unsanitized" if arguments.sanitized else "not full"
    environment |= {"FRAZIL_FULL": "1"} if arguments.full else {}
    environment |= {"FRAZIL_SANITIZED": "1"} if arguments.sanitized else {}

    def pytest(name: str, *words: str) -> list[str]:
        return [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-m",
            markers,
            f"--junitxml={reports}/{name}.xml",
            *words,
        ]

    waiting = sorted(str(file) for name in WAITING for file in ROOT.glob(f"tests/program/test_{name}.py"))
    computing = [
        ["ctest", "--test-dir", str(build), "--output-on-failure", "--no-tests=error"],
        pytest("computing", *(f"--ignore={file}" for file in waiting)),
    ]
    web = [
        "bash",
        "scripts/web.sh",
        "test",
        "--reporter=default",
        "--reporter=junit",
        f"--outputFile={reports}/web.xml",
    ]
    others = [pytest("waiting", *waiting), *([] if arguments.sanitized else [web])]
    # Under the sanitizers everything computes.
    with ThreadPoolExecutor(1 if arguments.sanitized else 2) as pool:
        passed = list(pool.map(run_in_turn, [computing, others], [environment] * 2, [False, True]))
    return summarise(reports, all(passed), not arguments.no_skips)


if __name__ == "__main__":
    sys.exit(main())
