"""Checks that each file under src/ includes only what its layer may, as docs/architecture.md explains."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The other layers that each may include.
USES = {
    "core": set(),
    "formats": {"core"},
    "compute": {"core"},
    "methods": {"core", "compute"},
    "host": {"core", "compute"},
    "jobs": {"core", "formats", "compute", "methods", "host"},
    "engine": {"core", "formats", "compute", "methods", "host", "jobs"},
    "server": {"core", "formats", "compute", "methods", "host", "jobs", "engine"},
    "cli": {"core", "formats", "compute", "methods", "host", "jobs", "engine", "server"},
}

# Headers that start with one of the first may be included only by files that start with one of the second.
CONFINED = [
    (("hwy/", "pocketfft", "immintrin.h", "arm_neon.h", "compute/cpu/kernels/"), ("compute/cpu/",)),
    (("compute/cpu/",), ("compute/", "host/", "jobs/", "cli/")),
    (("compute/cuda/",), ("compute/", "host/")),
    (("oneapi/", "tbb/"), ("compute/",)),
    (("boost/",), ("server/http/transport.cpp",)),
    (("iostream",), ("cli/",)),
    (("fstream", "fcntl.h"), ("formats/", "host/", "jobs/", "cli/")),
]

SUFFIXES = (".cpp", ".hpp", ".cu", ".cuh")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"]+)[>"]', re.MULTILINE)


def fault(file: str, header: str, is_quoted: bool) -> str | None:
    """Why `file`, a path under src/, may not include `header`."""
    layer, other = file.split("/")[0], header.split("/")[0]
    if ".." in header.split("/") or (is_quoted and other not in USES):
        return "name our headers by their path under src/, and others' in angle brackets"
    if other in USES and other != layer and other not in USES[layer]:
        return f"{layer} may not use {other}"
    for headers, places in CONFINED:
        if header.startswith(headers) and not file.startswith(places):
            return f"only {', '.join(places)} may include it"
    return None


def sources_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)


def faults(source: Path) -> Iterator[str]:
    for path in sources_in(source):
        file, text = path.relative_to(source).as_posix(), path.read_text(encoding="utf-8")
        if file.split("/")[0] not in USES:
            yield f"src/{file}: is in no layer; add its folder to scripts/check_layers.py"
            continue
        for match in INCLUDE.finditer(text):
            if reason := fault(file, match[2], match[1] == '"'):
                yield f"src/{file}:{text.count('\n', 0, match.start()) + 1}: includes {match[2]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(ROOT / "src")) or None)
