"""The benchmark as `make bench` runs it, on its quickest case. That case has no floor on time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parents[2] / "bench/run.py"


@pytest.fixture
def bench(program, tmp_path):
    def run(*arguments, status=0, frazil=program, **environment):
        command = [sys.executable, RUN, "--frazil", frazil, "--work", tmp_path, "--cores", "1", *arguments]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def rows(folder, case):
    return {
        row["name"]: row for row in json.loads((folder / "results.json").read_text())["cases"][case]["rows"]
    }


@pytest.mark.usefixtures("data", "relion")
def test_both_programs_are_scored_and_a_kept_result_says_so(bench, tmp_path):
    output = bench("reconstruct")
    assert "4.5 times as fast as Debian's" in output.partition("times as fast as RELION")[2]
    first = rows(tmp_path, "reconstruct")
    assert first["resolution"]["relion"] == pytest.approx(7.69, abs=0.03)
    assert first["resolution"]["frazil"] <= 7.8
    assert first["peak memory"]["relion"] > 10

    assert "kept from this machine" in bench("reconstruct", "--keep-peer")
    assert rows(tmp_path, "reconstruct")["wall time"]["relion"] == first["wall time"]["relion"]


@pytest.mark.usefixtures("data")
def test_the_peer_can_be_left_out(bench, tmp_path):
    assert "RELION was not run" in bench("reconstruct", "--no-peer")
    assert [row["relion"] for row in rows(tmp_path, "reconstruct").values()] == [None] * 3


def test_a_case_without_its_data_is_skipped(bench):
    assert "Skipped: refine." in bench("refine", "--no-peer", FRAZIL_DATA="")


def test_a_program_that_fails_fails_the_benchmark(bench):
    assert "Failed: noise." in bench("noise", "--no-peer", frazil=sys.executable, status=1)


def test_mistakes_are_named(bench, tmp_path):
    assert "choose from reconstruct" in bench("reconstrut", status=2)
    assert "has no relion_refine_mpi" in bench("reconstruct", RELION_BIN=str(tmp_path), status=1)
