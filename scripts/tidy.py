"""Runs clang-tidy on the C++ files that changed last: uncommitted ones, then those of the newest commits.

It takes seconds a file, so by default it starts none after a set time, however much has changed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_layers import INCLUDE, ROOT, SUFFIXES, sources_in

MOST_SECONDS = 150
RECENT_SECONDS = 24 * 3600  # before the newest commit


def git(root: Path, *words: str) -> list[str]:
    command = ["git", "-c", "core.quotePath=false", *words]
    return subprocess.check_output(command, cwd=root, text=True).splitlines()


def changed_files(root: Path) -> list[Path]:
    """Newest first."""
    since = int(git(root, "log", "-1", "--format=%ct")[0]) - RECENT_SECONDS
    names = git(root, "diff", "--name-only", "HEAD") + git(root, "ls-files", "--others", "--exclude-standard")
    names += git(root, "log", f"--max-age={since}", "--name-only", "--format=")
    return [root / name for name in dict.fromkeys(names) if name.endswith(SUFFIXES)]


def includes(file: Path, root: Path) -> set[Path]:
    """The file, and those of the project that it includes, however indirectly."""
    found, waiting = {file}, [file]
    while waiting:
        current = waiting.pop()
        names = [name for mark, name in INCLUDE.findall(current.read_text(encoding="utf-8")) if mark == '"']
        headers = {
            folder / name for name in names for folder in (current.parent, root / "src", root / "tests")
        }
        waiting += [header for header in headers - found if header.is_file()]
        found.update(waiting)
    return found


def units_for(files: Iterable[Path], units: list[Path], root: Path) -> list[Path]:
    """The translation units to check. A header goes through its own source, or else one that uses it."""
    chosen: dict[Path, None] = {}
    for file in files:
        candidates = [unit for unit in (file.with_suffix(".cpp"), *chosen, *units) if unit in units]
        if file.is_file() and (unit := next((u for u in candidates if file in includes(u, root)), None)):
            chosen[unit] = None
    return list(chosen)


def plain_commands(build: Path) -> list[dict[str, str]]:
    """The build's commands, for each source alone, less the precompiled headers that only g++ reads."""
    commands = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        command, unit = re.sub(r" -include \S*/cmake_pch\.hxx\b", "", entry["command"]), Path(entry["file"])
        is_joined = unit.parent.name == "Unity"
        files = (
            [name for _, name in INCLUDE.findall(unit.read_text(encoding="utf-8"))] if is_joined else [unit]
        )
        commands += [
            entry | {"file": str(f), "command": command.replace(f"-c {unit}", f"-c {f}")} for f in files
        ]
    return commands


def write_database(commands: list[dict[str, str]], folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(commands), encoding="utf-8")
    return folder


def check(unit: Path, build: Path) -> bool:
    done = subprocess.run(
        ["clang-tidy", "-p", build, "--quiet", unit], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="check all of these files and folders instead")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="a configured build")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    if missing := [path for path in arguments.paths if not path.exists()]:
        parser.error(f"there is no {missing[0]}")

    commands = plain_commands(arguments.build)
    compiled = {Path(command["file"]).resolve() for command in commands}
    units = sorted(unit for unit in compiled if not unit.is_relative_to(arguments.build.resolve()))
    # Kernels are checked as the test-only driver compiles them.
    units += sorted(unit for unit in compiled if unit.parent.name == "twins")
    if arguments.paths:
        named = [file for path in arguments.paths for file in sources_in(path) or [path]]
        chosen = units_for((file.resolve() for file in named), units, ROOT)
    else:
        chosen = units_for(changed_files(ROOT) if (ROOT / ".git").exists() else units, units, ROOT)
    database, deadline = write_database(commands, arguments.build / "tidy"), time.monotonic() + MOST_SECONDS

    def check_in_time(unit: Path) -> bool | None:
        return check(unit, database) if arguments.paths or time.monotonic() < deadline else None

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = [result for result in pool.map(check_in_time, chosen) if result is not None]
    if len(results) < len(chosen):
        print(f"{len(chosen)} files changed; `make lint ARGS='src tests'` checks those left out here.")
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
