"""CryoSPARC's containers, and what its fields become."""

import json
import shutil
import struct

import mrcfile
import numpy as np
import pytest
from made_particles import BOX, COUNT, MadeParticles
from scipy.spatial.transform import Rotation

from files import numbers, read_star

pytestmark = pytest.mark.filterwarnings("ignore:Stored array in format")


def records(fields):
    dtype = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    array = np.zeros(len(fields["uid"]), dtype)
    for name, values in fields.items():
        array[name] = values
    return array


def save(file, fields):
    with file.open("wb") as stream:
        np.save(stream, records(fields))
    return file


def lz4_literals(raw):
    """An LZ4 block of one run of 15 or more literals."""
    more = len(raw) - 15
    return b"\xf0" + b"\xff" * (more // 255) + bytes([more % 255]) + raw


def save_csdat(file, fields):
    columns, heap, dtype = [], b"", []
    compressed = [name for name in fields if name != "uid"]
    for name, values in fields.items():
        raw, kind = values.tobytes(), values.dtype.str
        if values.dtype.kind == "S":
            raw, kind = b"", "|O"
            for text in values:
                raw += struct.pack("<Q", len(heap))
                heap += text + b"\0"
        dtype.append([name, kind, values.shape[1:]] if values.ndim > 1 else [name, kind])
        columns.append(lz4_literals(raw) if name in compressed else raw)
    header = {
        "length": len(fields["uid"]),
        "dtype": dtype,
        "compression": "lz4",
        "compressed_fields": compressed,
    }
    parts = [json.dumps(header).encode(), *columns]
    file.write_bytes(b"\x95CSDAT" + b"".join(struct.pack("<I", len(part)) + part for part in parts) + heap)
    return file


def every_row(value, dtype="<f4"):
    return np.array([value] * COUNT, dtype)


@pytest.fixture
def fields(tmp_path):
    MadeParticles(tmp_path).write()
    return {
        "uid": np.arange(COUNT, dtype="<u8") + np.uint64(2**63),
        "blob/path": every_row("Extract/stack.mrcs", "S18"),
        "blob/idx": np.arange(COUNT, dtype="<u4"),
        "blob/shape": every_row((BOX, BOX), "<u4"),
        "blob/psize_A": every_row(3),
        "ctf/accel_kv": every_row(300),
        "ctf/cs_mm": every_row(2.7),
        "ctf/amp_contrast": every_row(0.1),
        "ctf/df1_A": np.arange(COUNT, dtype="<f4") + 15000,
        "ctf/df2_A": every_row(14000),
        "ctf/df_angle_rad": every_row(np.pi / 6),
        "alignments3D/pose": every_row((0.3, -0.8, 1.2)),
        "alignments3D/shift": every_row((1, -0.5)),
        "alignments3D/psize_A": every_row(2.5),
        "alignments3D/split": every_row(0, "<u4"),
        "location/micrograph_shape": every_row((4092, 5760), "<u4"),
        "location/center_x_frac": every_row(0.75),
        "location/center_y_frac": every_row(0.25),
        "pick_stats/ncc_score": every_row(0.5),
    }


def imported(frazil, file, *flags):
    frazil("import", "--particles", file, *flags, "--out", "job", "--overwrite")
    return read_star(frazil.folder / "job/particles.star")["particles"]


def first(rows, *labels):
    return [float(rows["rln" + label][0]) for label in labels]


def part(fields, *prefixes, rows=slice(None)):
    return {name: values[rows] for name, values in fields.items() if name.startswith(("uid", *prefixes))}


def without(fields, prefix):
    return {name: values for name, values in fields.items() if not name.startswith(prefix)}


def test_the_worked_example(frazil, fields):
    file = save(frazil.folder / "a.cs", fields)
    rows = imported(frazil, file)
    angles = first(rows, "AngleRot", "AngleTilt", "AnglePsi", "DefocusAngle")
    assert angles == pytest.approx([-122.9917, 45.8603, -164.1038, 30], abs=1e-4)
    assert first(rows, "OriginXAngst", "OriginYAngst", "CoordinateX", "CoordinateY") == [
        2.5,
        -1.25,
        4320,
        1023,
    ]
    assert rows["frazilUid"] == [str(uid) for uid in fields["uid"]]
    assert rows["cryosparc_pick_stats_ncc_score"][0] == "0.5"
    assert "rlnRandomSubset" not in rows
    assert first(imported(frazil, file, "--flip-y"), "CoordinateY") == [4091 - 1023]


def test_every_container_reads_the_same(frazil, fields):
    file = frazil.folder / "a.cs"
    expected = imported(frazil, save(file, fields))
    assert imported(frazil, save_csdat(file, fields)) == expected
    swapped = {name: values.astype(values.dtype.newbyteorder(">")) for name, values in fields.items()}
    assert imported(frazil, save(file, swapped)) == expected
    assert imported(frazil, save(file, fields | {"blob/path": fields["blob/path"].astype("U")})) == expected
    long_header = imported(frazil, save(file, fields | {"x" * 70000: every_row(0)}))
    assert expected.items() < long_header.items()


@pytest.mark.parametrize("write", [save, save_csdat])
@pytest.mark.parametrize("share", [0.001, 0.05, 0.6, 0.999])
def test_a_truncated_dataset(frazil, fields, write, share):
    file = write(frazil.folder / "a.cs", fields)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert "a.cs: is truncated" in frazil.refuses("import", "--particles", "a.cs", "--out", "job")


def test_a_header_that_claims_too_many_rows(frazil, fields):
    file = save(frazil.folder / "a.cs", fields)
    file.write_bytes(file.read_bytes().replace(b"(40,), }        ", b"(2000000000,), }"))
    assert "2000000000 rows" in frazil.refuses("inspect", file)


def test_no_rows(frazil, fields):
    file = save(frazil.folder / "a.cs", part(fields, "", rows=slice(0)))
    assert json.loads(frazil("inspect", file, "--json").stdout)["n_particles"] == 0
    assert "a.cs: is empty" in frazil.refuses("import", "--particles", file, "--out", "job")


def test_a_passthrough_is_joined_by_uid_and_the_main_file_wins(frazil, fields):
    main = save(frazil.folder / "main.cs", part(fields, "alignments", "ctf/df1", rows=slice(5, 9)))
    stale = fields | {"ctf/df1_A": every_row(1)}
    other = save(frazil.folder / "other.cs", part(stale, "blob", "ctf", rows=slice(None, None, -1)))
    assert "--passthrough" in frazil.refuses("import", "--particles", main, "--out", "job")
    rows = imported(frazil, main, "--passthrough", other)
    assert rows["rlnImageName"] == [f"00000{i}@Extract/stack.mrcs" for i in (6, 7, 8, 9)]
    assert rows["rlnDefocusU"] == ["15005", "15006", "15007", "15008"]
    save(other, part(fields, "blob", "ctf", rows=slice(7)))
    message = frazil.refuses("import", "--particles", main, "--passthrough", other, "--out", "short")
    assert f"other.cs: lacks the particle with uid {fields['uid'][7]}" in message


def test_the_passthrough_beside_a_file_is_found_unless_two_fit(frazil, fields):
    folder = frazil.folder
    main = save(folder / "J7_003_particles.cs", part(fields, "alignments", "ctf"))
    right = save(folder / "J7_passthrough_particles.cs", part(fields, "blob"))
    save(folder / "J7_passthrough_particles_class_0.cs", part(fields, "blob", rows=slice(3)))
    save(folder / "J6_passthrough_particles.cs", part(fields | {"blob/idx": every_row(0, "<u4")}, "blob"))
    assert imported(frazil, main)["rlnImageName"][1] == "000002@Extract/stack.mrcs"
    shutil.copy(right, folder / "passthrough_particles.cs")
    assert "neither was joined" in frazil.refuses("import", "--particles", main, "--out", "two")


def test_a_group_names_the_file_that_it_lacks(frazil, data):
    group = data / "formats/real/particles_with_missing_files.csg"
    message = frazil.refuses("import", "--particles", group, "--out", "job")
    assert str(group.with_name("cryosparc_P9_J209_005_particles.cs")) in message


def test_shifts_in_unknown_pixels_are_not_guessed(frazil, fields):
    file = save(frazil.folder / "a.cs", without(fields, "alignments3D/psize_A"))
    assert "--alignment-pixel-size" in frazil.refuses("import", "--particles", file, "--out", "job")
    assert first(imported(frazil, file, "--alignment-pixel-size", 4), "OriginXAngst") == [4]


@pytest.mark.parametrize("layout", ["by class", "multi"])
def test_a_classification_gives_the_likeliest_class(frazil, fields, layout):
    classes = {"pose": [(0, 0, 0), (0, 0, 0.5)], "shift": [(0, 0), (1, 2)], "psize_A": [2, 2]}
    classes["class_posterior"] = [0.2, 0.8]
    if layout == "multi":
        added = {f"alignments3D_multi/{name}": every_row(pair) for name, pair in classes.items()}
    else:
        added = {
            f"alignments_class_{k}/{name}": every_row(pair[k])
            for name, pair in classes.items()
            for k in (0, 1)
        }
    rows = imported(frazil, save(frazil.folder / "a.cs", without(fields, "alignments3D") | added))
    assert first(rows, "ClassNumber", "AnglePsi", "OriginYAngst") == pytest.approx([2, 28.6479, 4], abs=1e-4)


def test_exposure_groups_split_where_their_optics_differ(frazil, fields):
    fields["ctf/exp_group_id"] = np.arange(COUNT, dtype="<u4") % 2 * 7
    fields["ctf/accel_kv"][3] = 200
    rows = imported(frazil, save(frazil.folder / "a.cs", fields))
    assert rows["rlnOpticsGroup"][:5] == ["1", "2", "1", "3", "1"]
    optics = read_star(frazil.folder / "job/particles.star")["optics"]
    assert numbers(optics, "rlnVoltage").ravel().tolist() == [300, 300, 200]


def blobs(centres):
    """Gaussians at these x, y (and z), in pixels from the centre."""
    grid = np.indices((BOX,) * centres.shape[1])[::-1].T - BOX // 2
    return sum(np.exp(-((grid - centre) ** 2).sum(-1) / 8) for centre in centres).T.astype(np.float32)


def test_relion_reconstructs_from_the_converted_table(frazil, fields, relion):
    """The stack is called .mrc, as CryoSPARC's are, which RELION refuses unless told what it is."""
    centres = np.array([(6, 0, 0), (0, 4, -5), (-5, -3, 2)])
    rng = np.random.default_rng(1)
    turns, shifts = Rotation.random(COUNT, rng=rng), rng.uniform(-3, 3, (COUNT, 2))
    pairs = zip(turns.as_matrix(), shifts * 2.5 / 3, strict=True)
    images = [blobs((centres @ turn)[:, :2] - shift) for turn, shift in pairs]
    mrcfile.write(frazil.folder / "stack.mrc", np.array(images))
    fields["blob/path"] = every_row(">stack.mrc", "S30")
    fields["alignments3D/pose"], fields["alignments3D/shift"] = turns.as_rotvec(), shifts
    imported(frazil, save(frazil.folder / "a.cs", fields))
    relion("relion_reconstruct", "--i", "job/particles.star", "--o", "theirs.mrc", cwd=frazil.folder)
    theirs = mrcfile.read(frazil.folder / "theirs.mrc")
    assert np.corrcoef(theirs.ravel(), blobs(centres).ravel())[0, 1] > 0.98
