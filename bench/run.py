"""Runs Frazil and RELION on the same work and cores, and prints each measurement beside its floor.

The exit status is 1 if a floor is missed or a program fails. Public data is read from FRAZIL_DATA.
"""

import argparse
import importlib
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from harness import CASES, Bench, CannotRunError, Case
from measure import CommandError
from program import Frazil
from relion import Relion, find_programs, processor_name
from results import Row, heading

HERE = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<18}{case.title}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"cases:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all of them by default")
    parser.add_argument(
        "--frazil", type=Path, default=HERE.parent / "bin/frazil", help="the program to measure"
    )
    parser.add_argument(
        "--work", type=Path, default=HERE.parent / "build/bench", help="where the runs are kept"
    )
    parser.add_argument("--cores", type=int, default=2, help="both programs are pinned to this many (2)")
    parser.add_argument("--seeds", type=int, default=3, help="take the median of seeds 1 to this (3)")
    parser.add_argument(
        "--trials", type=int, default=10, help="count the successes of ab initio among this many seeds (10)"
    )
    parser.add_argument(
        "--stop-peer-at",
        type=float,
        metavar="TIMES",
        help="stop RELION's slow jobs at this multiple of Frazil's time; the ratio is a lower bound",
    )
    parser.add_argument(
        "--keep-peer", action="store_true", help="reuse RELION's earlier result on this machine"
    )
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--no-peer", action="store_true", help="do not run RELION")
    peers.add_argument(
        "--slow-peers", action="store_true", help="run RELION on the simulations too, for hours"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    if not 1 <= arguments.cores <= (available := len(os.sched_getaffinity(0))):
        parser.error(f"--cores must be from 1 to {available} on this machine")
    if min(arguments.seeds, arguments.trials) < 1:
        parser.error("--seeds and --trials must be at least 1")
    if arguments.stop_peer_at is not None and not 1 <= arguments.stop_peer_at <= 1e5:
        parser.error("--stop-peer-at must be from 1 to 100000")
    if not arguments.frazil.is_file():
        parser.error(f"{arguments.frazil} does not exist; run make, or give --frazil")
    return arguments


def set_up(arguments: argparse.Namespace) -> Bench:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    programs = None if arguments.no_peer else find_programs()
    data = os.environ.get("FRAZIL_DATA")
    return Bench(
        frazil=Frazil(arguments.frazil.resolve(), work, arguments.cores),
        relion=Relion(programs, work, arguments.cores, arguments.keep_peer) if programs else None,
        slow_peers=arguments.slow_peers,
        data=Path(data).resolve() if data else None,
        work=work,
        seeds=range(1, arguments.seeds + 1),
        trials=range(1, arguments.trials + 1),
        stop_peer_at=arguments.stop_peer_at,
    )


def describe(bench: Bench) -> str:
    peer = "RELION was not run; it is found on the path or through RELION_BIN."
    if bench.relion:
        build = "CPU-accelerated" if bench.relion.accelerated else "not accelerated"
        peer = f"RELION {bench.relion.version}, {build}, seed 1."
    cores = f"{bench.frazil.threads} cores of {processor_name()}"
    return f"{cores}. Medians of seeds 1 to {bench.seeds[-1]}.\n{peer}"


def run_case(case: Case, bench: Bench) -> tuple[list[Row], str]:
    """Prints the rows as they come, and returns them with the outcome."""
    rows = []
    try:
        for row in case.run(bench):
            print(row.line())
            rows.append(row)
    except CannotRunError as reason:
        print(f"  skipped: {reason}")
        return rows, "skipped"
    except CommandError as error:
        print(f"  FAILED: {error}")
        return rows, "failed"
    return rows, "missed" if any(row.missed for row in rows) else "met"


def main() -> int:
    sys.path.append(str(HERE.parent / "python"))
    for module in sorted((HERE / "cases").glob("[a-z]*.py")):
        importlib.import_module(f"cases.{module.stem}")
    arguments = parse_arguments()
    bench = set_up(arguments)
    print(describe(bench))
    outcomes, measured = {}, {}
    for name in arguments.cases or CASES:
        print(f"\n{heading(f'{name}: {CASES[name].title}')}")
        rows, outcomes[name] = run_case(CASES[name], bench)
        measured[name] = {"outcome": outcomes[name], "rows": [asdict(row) for row in rows]}
    record = bench.work / "results.json"
    record.write_text(json.dumps({"format": 1, "setting": describe(bench), "cases": measured}, indent=1))
    print()
    for outcome in ("met", "missed", "failed", "skipped"):
        if names := [name for name in outcomes if outcomes[name] == outcome]:
            print(f"{outcome.capitalize()}: {', '.join(names)}.")
    print(f"The figures are in {record}.")
    return int(bool({"missed", "failed"} & set(outcomes.values())))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    sys.exit(main())
