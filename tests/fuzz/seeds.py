"""`python seeds.py FOLDER` writes inputs for each fuzz target to start from, in FOLDER/TARGET.

They are the texts in seeds.txt, the tests' own files, those of the stored projects, and a few made here.
"""

import bz2
import gzip
import lzma
import re
import struct
import sys
import tarfile
from pathlib import Path, PurePath

import numpy as np

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "program"), str(TESTS.parent / "bench")]

import made_movies  # noqa: E402
from test_cryosparc import save, save_csdat  # noqa: E402
from test_formats import zstd_frame  # noqa: E402

TARGETS = {
    ".star": "star",
    ".mrc": "mrc",
    ".mrcs": "mrc",
    ".eer": "eer",
    ".cs": "cryosparc",
    ".csg": "cryosparc",
}
TARGETS |= {".json": "stored", ".jsonl": "stored", ".toml": "toml"}
LARGEST = 6000  # bytes
ROWS = 4


def known_files():
    for file in sorted((TESTS / "formats/cases").rglob("*.*")):
        if file.name != "expected.json":
            yield file, file.read_bytes()
    for path in sorted(TESTS.glob("fixtures/*.tar.xz")):
        with tarfile.open(path) as archive:
            yield from (
                (PurePath(entry.name), archive.extractfile(entry).read())
                for entry in archive
                if entry.isfile()
            )


def texts():
    """seeds.txt has a line `==== TARGET` above each."""
    parts = re.split(
        r"^==== (\w+)\n", (TESTS / "fuzz/seeds.txt").read_text(encoding="utf-8"), flags=re.MULTILINE
    )
    return zip(parts[1::2], parts[2::2], strict=True)


def make_images(new):
    frames = (np.arange(2 * 6 * 10).reshape(2, 6, 10) % 7).astype(np.uint8)
    for options in (
        {},
        {"compression": 5, "rows": 4},
        {"compression": 5, "big": True, "nibbles": "declared"},
        {"compression": 8, "predictor": 2},
        {"nibbles": "packed", "tags": {270: (made_movies.ASCII, b"4 bits packed\0")}},
    ):
        made_movies.write_tiff(new("tiff"), frames, **options)
    made_movies.write_tiff(new("tiff"), frames.astype(np.int16), compression=5, order=">")
    defects = {65100: (made_movies.ASCII, b"<defects><point>1,2</point></defects>\0")}
    made_movies.write_tiff(new("tiff"), frames[:1].astype(np.float32), tags=defects)
    new("tiff").write_bytes(made_movies.lzw(bytes(i * i % 11 for i in range(6000))))
    for compression in (65000, 65001, 65002):
        made_movies.write_eer(new("eer"), frames > 3, compression, {"totalDose": 1}, summed=True, strips=2)
    made_movies.write_dm4(new("eer"), frames[0])
    raw = (TESTS / "formats/cases/mrc-float16/stack.mrcs").read_bytes()
    for compress in (gzip.compress, bz2.compress, lzma.compress, zstd_frame):
        new("mrc").write_bytes(compress(raw))
        new("mrc").write_bytes(compress("data_\r\n_é 1".encode("utf-16")) * 2)


def make_datasets(new):
    def dataset(**groups):
        fields = {"uid": np.arange(ROWS, dtype="<u8")}
        for group, values in groups.items():
            for name, value in values.items():
                column = np.array([value] * ROWS)
                fields[f"{group}/{name}"] = column.astype("<f4") if column.dtype.kind == "f" else column
        return fields

    optics = {"accel_kv": 300.0, "cs_mm": 2.7}
    ctf = optics | {"amp_contrast": 0.1, "df1_A": 9000.0, "exp_group_id": 1, "scale": 1.0}
    blob = {"path": b"a.mrcs", "idx": 0, "shape": (8, 8), "psize_A": 2.0, "sign": 1.0}
    aligned = {"pose": (0.1, 0.2, 0.3), "shift": (1.0, 2.0), "psize_A": 2.0, "class_posterior": 1.0}
    for fields in (
        dataset(blob=blob, ctf=ctf, alignments_class_0=aligned),
        dataset(alignments3D_multi=aligned, note={"text": "é"}),
        dataset(alignments2D={"pose": 1.0, "class": 2}),
        dataset(movie_blob={"path": b"a.tif", "psize_A": 1.0}, mscope_params=optics),
        dataset(micrograph_blob={"path": b"a.mrc"}, ctf=ctf),
    ):
        save(new("cryosparc"), fields)
        save_csdat(new("cryosparc"), fields)


def make_stored(new):
    """The target gives the first two their checksums."""
    head = b"FRAZILPK" + struct.pack("<IIddffQ", 1, 2, 100, 5, 0, 0, 0)
    new("stored").write_bytes(head + struct.pack("<8i", 3, 1, 1, 2, 1, 1, 2, 1) + bytes(4 * 23 + 4))
    identity = struct.pack("<IQQ6sQ1s", 5, 2, 6, b"--seed", 1, b"1")
    state = struct.pack("<iQQ2fQ3id2f", 7, 1, 2, 0, 0, 1, 2, 1, 1, 1.5, 0, 0)
    new("stored").write_bytes(b"FRAZILCP" + identity + state + bytes(4))
    kept_lines = b"\1".ljust(64, b"\0")
    new("stored").write_bytes(
        state.ljust(128, b"\0") + kept_lines + struct.pack("<Q", len(state)) + b"FRAZILX1"
    )


def write_seeds(folder):
    def new(target):
        (folder / target).mkdir(parents=True, exist_ok=True)
        return folder / target / f"{len(list((folder / target).iterdir())):03}"

    for path, content in known_files():
        if path.suffix in TARGETS and len(content) <= LARGEST:
            new(TARGETS[path.suffix]).write_bytes(content)
    for target, text in texts():
        new(target).write_text(text if text.count("\n") > 1 else text.rstrip(), encoding="utf-8")
    make_images(new)
    make_datasets(new)
    make_stored(new)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
