"""Draws the README's picture: some of a refinement's particles, and its sharpened map from three sides.

python bench/picture.py STACK.mrcs REFINED_JOB docs/betagal.png
"""

import struct
import sys
import zlib
from pathlib import Path

import mrcfile
import numpy as np
from scipy import ndimage

from files import Array, read_map

SIDE = 264  # pixels, of each panel
COLOUR = np.array([0.36, 0.62, 0.86])


def montage(stack: Path) -> Array:
    images = [ndimage.zoom(image.astype(float), SIDE / 3 / len(image)) for image in mrcfile.read(stack)[:9]]
    grid = np.block([images[i : i + 3] for i in (0, 3, 6)])
    grey = np.clip(0.5 + (grid - grid.mean()) / (5 * grid.std()), 0, 1)
    return np.repeat(grey[..., None], 3, axis=2)


def surface(values: Array, level: float, axis: int) -> Array:
    """The shaded isosurface, seen along an axis."""
    values = np.moveaxis(values, axis, 0)
    inside = values > level
    hit, depth = inside.any(axis=0), inside.argmax(axis=0)
    rows, columns = np.indices(depth.shape)
    slope = np.moveaxis(np.array(np.gradient(values)), 0, -1)[depth, rows, columns]
    light = slope @ np.array([0.85, 0.37, 0.37]) / (np.linalg.norm(slope, axis=-1) + 1e-12)
    nearness = np.interp(depth, np.percentile(depth[hit], [5, 99]), [1, 0.5])
    shade = ((0.25 + 0.9 * np.clip(light, 0, 1)) * nearness)[..., None] * COLOUR
    return np.where(hit[..., None], np.clip(shade, 0, 1), 1.0)


def write_png(path: Path, picture: Array) -> None:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.tobytes() for row in (255 * picture).astype(np.uint8))
    header = struct.pack(">IIBBBBB", picture.shape[1], picture.shape[0], 8, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def main(stack: Path, job: Path, target: Path) -> None:
    density = read_map(job / "sharpened.mrc").values * read_map(job / "mask.mrc").values
    fine = ndimage.zoom(density, SIDE / len(density))
    level = float(np.percentile(fine, 97.5))
    write_png(target, np.hstack([montage(stack), *(surface(fine, level, axis) for axis in range(3))]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
