"""STAR and MRC files, read and written without Frazil's code."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import mrcfile
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Table = dict[str, list[str]]


@dataclass(frozen=True)
class Map:
    """A cube, indexed z, y, x."""

    values: Array
    pixel_size: float

    @property
    def box(self) -> int:
        return len(self.values)


def read_map(path: Path) -> Map:
    with mrcfile.open(path, permissive=True) as file:
        return Map(np.array(file.data, dtype=np.float64), float(file.voxel_size.x))


def write_map(path: Path, volume: Map) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with mrcfile.new(path, overwrite=True) as file:
        file.set_data(volume.values.astype(np.float32))
        file.voxel_size = volume.pixel_size
    return path


def _copy_as_float32(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with mrcfile.open(source, permissive=True) as old, mrcfile.new(target, overwrite=True) as new:
        new.set_data(old.data.astype(np.float32))
        new.voxel_size = old.voxel_size


def read_star(path: Path) -> dict[str, Table]:
    """The blocks of a file as RELION or Frazil writes it, with the values as text."""
    blocks: dict[str, Table] = {}
    table: Table = {}
    for line in path.read_text().splitlines():
        words = shlex.split(line, comments=True)
        if not words or words[0] == "loop_":
            continue
        if words[0].startswith("data_"):
            table = blocks.setdefault(words[0].removeprefix("data_"), {})
        elif words[0].startswith("_"):
            table[words[0][1:]] = words[1:]
        else:
            for column, word in zip(table.values(), words, strict=True):
                column.append(word)
    return blocks


def write_star(path: Path, blocks: dict[str, Table]) -> None:
    """No value may hold a space."""
    with path.open("w") as file:
        for name, table in blocks.items():
            file.write(f"\n# version 30001\n\ndata_{name}\n\nloop_\n")
            file.writelines(f"_{label}\n" for label in table)
            file.writelines(" ".join(row) + "\n" for row in zip(*table.values(), strict=True))
            file.write("\n")


def copy_for_relion(star: Path, root: Path, folder: str) -> dict[str, Table]:
    """Copies a particle table and its stacks into root/folder, as RELION 3.1 reads them from the root."""
    blocks = read_star(star)
    names = blocks["particles"]["rlnImageName"]
    for stack in {name.partition("@")[2] for name in names}:
        _copy_as_float32(star.parent / stack, root / folder / stack)
    names[:] = [name.replace("@", f"@{folder}/") for name in names]
    blocks["optics"].pop("rlnMtfFileName", None)  # With one optics group it changes nothing.
    write_star(root / folder / star.name, blocks)
    return blocks


def numbers(table: Table, *labels: str) -> Array:
    """One row for each of the table's, and one column for each label."""
    return np.array([table[label] for label in labels], dtype=np.float64).T
