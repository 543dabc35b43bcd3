"""Prints the licences of the toolchain's packages that an installed Frazil holds parts of."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

COMPILED_IN = {"eigen", "libboost-headers", "nlohmann_json", "tomlplusplus"}


def notices(toolchain: Path, libraries: Path) -> Iterator[str]:
    shipped = {f"lib/{file.name}" for file in libraries.iterdir()}
    for record in sorted((toolchain / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        if package["name"] not in COMPILED_IN and shipped.isdisjoint(package["files"]):
            continue
        yield f"{'=' * 80}\n{package['name']} {package['version']}: {package['license']}"
        # The texts stay in conda's cache of packages, which may have been emptied since.
        texts = Path(package.get("extracted_package_dir", toolchain)) / "info/licenses"
        own = [toolchain / name for name in package["files"] if name.startswith("share/licenses/")]
        for file in [*sorted(texts.rglob("*")), *own]:
            if file.is_file():
                yield file.read_text(encoding="utf-8", errors="replace")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolchain", type=Path)
    parser.add_argument("libraries", type=Path, help="the folder of the installed ones")
    arguments = parser.parse_args()
    print("Frazil holds parts of these. The web app serves its own list at /licences.txt.\n")
    print("\n\n".join(notices(arguments.toolchain, arguments.libraries)))
