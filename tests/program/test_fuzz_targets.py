"""The fuzz targets still build and still reach their parsers. `make fuzz` does the fuzzing."""

import subprocess
import sys

import pytest

import fuzz


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    subprocess.run([sys.executable, fuzz.ROOT / "tests/fuzz/seeds.py", folder], check=True)
    return folder


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_a_target_takes_its_seeds(build, seeds, target):
    files = sorted((seeds / target).iterdir())
    lines = subprocess.check_output(
        [build / "tests/fuzz/fuzz_replay", target, *files], text=True
    ).splitlines()
    refused = [line for line in lines if line.startswith("0 ")]
    assert len(lines) == len(files) > 0
    # A few of the tests' own files are damaged on purpose.
    assert len(refused) <= len(files) // 10, refused


@pytest.mark.parametrize(("status", "finding"), [(0, ""), (1, "SUMMARY: overflow")])
def test_a_run_ends_after_its_cpu_time_and_tells_its_finding(tmp_path, status, finding):
    script = f"""
import signal, sys
def end(*_):
    print("SUMMARY: overflow\\nstat::number_of_executed_units: 7", file=sys.stderr)
    sys.exit({status})
signal.signal(signal.SIGUSR1, end)
while True: pass
"""
    run = fuzz.run_for([sys.executable, "-c", script], {}, 0.3, tmp_path / "log")
    assert (run.executions, run.finding) == (7, finding)
