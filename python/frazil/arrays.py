"""Tables and maps as NumPy arrays, and as the files that Frazil reads."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np
from numpy.typing import ArrayLike, NDArray

#: Records whose fields are STAR labels. Ids are uint64.
#: Texts are str objects, so a longer one can replace them.
Table = NDArray[np.void]
Columns = Table | Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class Map:
    #: Indexed [z, y, x].
    data: NDArray[np.floating[Any]]
    #: Å.
    pixel_size: float
    #: Of the first voxel, as x, y and z in Å.
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)


def read_map(file: Path) -> Map:
    with mrcfile.open(file) as mrc:
        return Map(np.array(mrc.data), float(mrc.voxel_size.x), mrc.header.origin.item())


def write_map(file: Path, volume: Map) -> None:
    if np.ndim(volume.data) != 3:
        raise ValueError(f"a map has three axes, not {np.ndim(volume.data)}")
    with mrcfile.new(file, np.asarray(volume.data, np.float32)) as mrc:
        mrc.voxel_size = volume.pixel_size
        mrc.header.origin = tuple(volume.origin)


def read_table(npy: bytes) -> Table:
    packed = np.load(io.BytesIO(npy), max_header_size=1 << 20)
    kinds = [
        (name, object if packed.dtype[name].kind == "S" else packed.dtype[name])
        for name in packed.dtype.names
    ]
    table: Table = np.empty(len(packed), kinds)
    for name, kind in kinds:
        table[name] = (
            np.char.decode(packed[name], "utf-8", "surrogateescape") if kind is object else packed[name]
        )
    return table


def _word(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if not isinstance(value, bytes | str):
        return str(value)
    text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
    for mark in "\"'":
        if mark not in text and "\n" not in text and "\r" not in text:
            return f"{mark}{text}{mark}"
    raise ValueError(f"a STAR file cannot hold {text!r}: take out its line breaks, or one kind of quote")


def _block_lines(name: str, table: Columns) -> Iterator[str]:
    labels = list(table if isinstance(table, Mapping) else table.dtype.names or ())
    columns = [np.asarray(table[label]) for label in labels]
    if not columns or any(column.ndim != 1 or len(column) != len(columns[0]) for column in columns):
        raise ValueError(f"the {name} must be named columns of one length, with one value in each row")
    yield f"\ndata_{name}\n\nloop_\n"
    for number, label in enumerate(labels, 1):
        if len(label.split()) != 1:
            raise ValueError(f"{label!r} cannot name a column: leave out its blanks")
        yield f"_{label.lstrip('_')} #{number}\n"
    for row in zip(*columns, strict=True):
        yield " ".join(map(_word, row)) + "\n"


def write_star(file: Path, blocks: Mapping[str, Columns]) -> None:
    with file.open("w", encoding="utf-8", errors="surrogateescape", newline="\n") as output:
        for name, table in blocks.items():
            output.writelines(_block_lines(name, table))
