"""`frazil export`: CryoSPARC's files, a particle set that can be moved, and a set for EMDB."""

import csv
import shutil
import struct
import xml.etree.ElementTree as ET

import mrcfile
import numpy as np
import pytest
from made_particles import COUNT, MadeParticles, column
from scipy.spatial.transform import Rotation

from files import read_map, read_star

ANGLES = ("rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")


def rotations(table):
    return Rotation.from_euler("ZYZ", np.column_stack([column(table, a) for a in ANGLES]), degrees=True)


@pytest.fixture
def made(tmp_path):
    """With two optics groups, and with the first rows as in worked examples."""
    made = MadeParticles(tmp_path)
    rng = np.random.default_rng(2)
    made.optics = {label: values * 2 for label, values in made.optics.items()}
    made.optics |= {
        "rlnOpticsGroup": [1, 2],
        "rlnOpticsGroupName": ["gridA", "gridB"],
        "rlnVoltage": [300, 200],
    }
    made.optics |= {
        "rlnBeamTiltX": [0.5, 0],
        "rlnBeamTiltY": [-0.25, 0],
        "rlnMicrographPixelSize": [1.5, 1.5],
    }
    made.optics |= {
        "rlnMagMat00": [1.25, 1],
        "rlnMagMat01": [0, 0],
        "rlnMagMat10": [0, 0],
        "rlnMagMat11": [1, 1],
    }
    made.optics["rlnOddZernike"] = ["[0,0,1.5,0,0,0]", "[0,0,0,0,0,0]"]
    made.rows |= {
        "rlnOpticsGroup": [2 - i % 2 for i in range(1, COUNT + 1)],
        "frazilUid": [2**64 - 1 - i for i in range(COUNT)],
        "rlnRandomSubset": rng.integers(1, 3, COUNT).tolist(),
        "rlnClassNumber": rng.integers(1, 5, COUNT).tolist(),
        "rlnPhaseShift": rng.uniform(0, 90, COUNT).round(2).tolist(),
        "rlnMicrographName": [f"Micrographs/{i % 3}.mrc" for i in range(COUNT)],
        "rlnCoordinateX": [4320, *rng.uniform(0, 5760, COUNT - 1).round(2)],
        "rlnCoordinateY": [1023, *rng.integers(0, 4092, COUNT - 1)],
    }
    examples = [
        (30, 60, 100, 3, -1.5),
        (-122.9917, 45.8603, -164.1038, 0, 0),
        (0, 180, 0, 0, 0),
        (0, 0, 180, 0, 0),
    ]
    for row, values in enumerate(examples):
        for label, value in zip((*ANGLES, "rlnOriginXAngst", "rlnOriginYAngst"), values, strict=True):
            made.rows[label][row] = value
    return made


def as_cs(frazil, made, *flags):
    made.write()
    done = frazil("export", "--particles", made.star, "--format", "cs", *flags, "--out", "cs")
    return np.load(frazil.folder / "cs/particles.cs"), done.stderr


def back_again(frazil, file="cs/particles.csg", *flags):
    frazil("import", "--particles", file, *flags, "--out", "back", "--overwrite")
    return read_star(frazil.folder / "back/particles.star")


def test_the_fields_are_those_of_the_worked_examples(frazil, made):
    records, warnings = as_cs(frazil, made, "--micrograph-size", "5760,4092")
    first = records[0]
    assert records.dtype["uid"] == "<u8"
    assert records["uid"].tolist() == made.rows["frazilUid"]
    assert (first["blob/path"].decode(), records["blob/idx"][5], first["blob/sign"]) == (
        str(made.stack),
        5,
        -1,
    )
    assert records["alignments3D/pose"][0] == pytest.approx([0.737200, 1.052831, 2.017578], abs=2e-6)
    assert records["alignments3D/pose"][1] == pytest.approx([0.3, -0.8, 1.2], abs=1e-5)
    assert (first["alignments3D/shift"].tolist(), first["alignments3D/psize_A"]) == ([1, -0.5], 3)
    assert (records["alignments3D/split"] + 1).tolist() == made.rows["rlnRandomSubset"]
    assert records["ctf/df_angle_rad"] == pytest.approx(np.radians(made.rows["rlnDefocusAngle"]))
    assert (records["ctf/exp_group_id"][:2].tolist(), records["ctf/accel_kv"][:2].tolist()) == (
        [0, 1],
        [300, 200],
    )
    assert first["ctf/tilt_A"] == pytest.approx([13500, -6750])
    assert first["ctf/anisomag"] == pytest.approx([-0.2, 0, 0, 0])
    assert first["location/micrograph_shape"].tolist() == [4092, 5760]
    assert (first["location/center_x_frac"], first["location/center_y_frac"]) == (0.75, 0.25)
    assert len(set(records["location/micrograph_uid"])) == 3
    assert "Zernike" in warnings
    assert "not been checked" in warnings
    group = (frazil.folder / "cs/particles.csg").read_text()
    assert f"  alignments3D:\n    metafile: '>particles.cs'\n    num_items: {COUNT}\n" in group
    assert not list((frazil.folder / "cs").rglob("*.mrc*"))


@pytest.mark.parametrize("file", ["cs/particles.cs", "cs/particles.csg", "cs"])
def test_importing_again_keeps_ids_poses_optics_and_locations(frazil, made, file):
    assert "--micrograph-size" in as_cs(frazil, made)[1]
    before, after = read_star(made.star), back_again(frazil, file)
    for label, values in before["optics"].items():
        same = after["optics"][label] == values
        assert same or np.array_equal(column(after["optics"], label), column(before["optics"], label)), label
    before, after = before["particles"], after["particles"]
    assert (rotations(before) * rotations(after).inv()).magnitude().max() < 1e-6
    for label, values in before.items():
        if label in ("frazilUid", "rlnImageName", "rlnMicrographName"):
            assert after[label] == values
        elif label not in ANGLES:
            assert column(after, label) == pytest.approx(column(before, label), rel=1e-6, abs=1e-5), label


@pytest.mark.parametrize("kept", [[], ["rlnAnglePsi"]])
def test_particles_without_3d_poses_keep_their_half_sets(frazil, made, kept):
    for label in {*ANGLES, *([] if kept else ["rlnOriginXAngst", "rlnOriginYAngst", "rlnClassNumber"])} - {
        *kept
    }:
        del made.rows[label]
    records, _ = as_cs(frazil, made)
    assert "alignments3D/pose" not in records.dtype.names
    after = back_again(frazil)["particles"]
    assert column(after, "rlnRandomSubset").tolist() == made.rows["rlnRandomSubset"]
    assert [label for label in ANGLES if label in after] == kept
    for label in kept:
        assert records["alignments2D/pose"][0] == pytest.approx(np.radians(100))
        assert np.cos(np.radians(column(after, label) - made.rows[label])) == pytest.approx(1)


def test_a_micrograph_at_hand_gives_its_size_and_can_be_mirrored(frazil, made):
    made.rows |= {
        "rlnMicrographName": ["a.mrc"] * COUNT,
        "rlnCoordinateX": [10] * COUNT,
        "rlnCoordinateY": [4] * COUNT,
    }
    made.write()
    assert "--micrograph-size" in frazil.refuses(
        "export", "--particles", made.star, "--flip-y", "--out", "none"
    )
    mrcfile.write(frazil.folder / "a.mrc", np.zeros((20, 40), np.float32))
    first = as_cs(frazil, made, "--flip-y")[0][0]
    assert (first["location/center_x_frac"], first["location/center_y_frac"]) == (0.25, 0.75)
    after = back_again(frazil, "cs/particles.cs", "--flip-y")["particles"]
    assert (after["rlnMicrographName"][0], after["rlnCoordinateY"][0]) == ("a.mrc", "4")


def test_a_stand_in_for_the_micrographs_size_is_never_mirrored_about(frazil, made):
    as_cs(frazil, made)
    assert "--micrograph-size" in frazil.refuses("import", "--particles", "cs", "--flip-y", "--out", "none")
    back_again(frazil)
    assert "--micrograph-size" in frazil.refuses("export", "--particles", "back", "--flip-y", "--out", "none")


def test_a_real_file_goes_back_as_it_came(frazil, data):
    source = data / "formats/real/refined_particles.cs"
    assert "No images are exported" in frazil("export", "--particles", source, "--out", "cs").stderr
    before, after = np.load(source), np.load(frazil.folder / "cs/particles.cs")
    assert all(before.dtype[name].base.kind == after.dtype[name].base.kind for name in before.dtype.names)
    for name in (
        "uid",
        "blob/path",
        "blob/idx",
        "blob/shape",
        "blob/psize_A",
        "ctf/df1_A",
        "alignments3D/split",
    ):
        assert np.array_equal(before[name], after[name]), name
    poses = [Rotation.from_rotvec(records["alignments3D/pose"]) for records in (before, after)]
    assert (poses[0] * poses[1].inv()).magnitude().max() < 1e-6
    assert after["alignments3D/shift"] == pytest.approx(before["alignments3D/shift"], abs=1e-5)


@pytest.fixture
def moved_set(frazil, made):
    """Every third particle, exported and moved, with the originals gone."""
    made.rows = {label: values[::3] for label, values in made.rows.items()}
    made.optics["rlnMtfFileName"] = ["mtf.star"] * 2
    made.write()
    (frazil.folder / "mtf.star").write_text(
        "data_\nloop_\n_rlnResolutionInversePixel\n_rlnMtfValue\n0 1\n0.5 0.5\n"
    )
    frazil("export", "--particles", made.star, "--out", "set")
    shutil.rmtree(made.stack.parent)
    (frazil.folder / "mtf.star").unlink()
    (frazil.folder / "far").mkdir()
    return (frazil.folder / "set").rename(frazil.folder / "far/away set")


def test_a_particle_set_holds_its_own_images(frazil, made, moved_set):
    table = read_star(moved_set / "particles.star")
    images = []
    for name in table["particles"]["rlnImageName"]:
        index, stack = name.split("@")
        images.append(mrcfile.read(moved_set / stack)[int(index) - 1])
    assert np.array_equal(images, made.images[::3])
    assert sum(len(mrcfile.read(stack)) for stack in moved_set.rglob("*.mrcs")) == len(images)
    assert (moved_set / table["optics"]["rlnMtfFileName"][1]).is_file()
    for file in ("particles.star", "particles.csg", ""):
        ids = back_again(frazil, moved_set / file)["particles"]["frazilUid"]
        assert ids == [str(uid) for uid in made.rows["frazilUid"]]
    frazil("adopt", moved_set, "--out", "project")
    frazil("reconstruct", "--particles", "J1", cwd=frazil.folder / "project")


def test_relion_reads_a_particle_set(moved_set, relion):
    relion("relion_reconstruct", "--i", "particles.star", "--o", "map.mrc", "--ctf", cwd=moved_set)
    assert read_map(moved_set / "map.mrc").values.std() > 0


@pytest.fixture(scope="module")
def refined(module_frazil):
    """J1 simulates, J2 takes most of those particles, J3 is another program's, and J4 makes their maps."""
    frazil = module_frazil
    frazil("init", ".")
    frazil("simulate", "--count", 500, "--box", 48, "--pixel-size", 5, "--snr", 0.5, "--symmetry", "C3")
    frazil("subset", "--particles", "J1/posed.star", "--count", 400)
    frazil(
        "external", "--particles", "J2", "--program", "=evil|<b>", "--settings", 'a,"b"\nc', "--from", "J2"
    )
    frazil("reconstruct", "--particles", "J3", "--symmetry", "C3")
    return frazil


def methods_of(folder):
    with (folder / "emdb/methods.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row[0]: row[1:] for row in csv.reader(file) if row}


def test_an_emdb_set_has_the_maps_and_what_is_known_of_them(refined):
    refined("export", "--map", "J4", "--out", "deposit")
    job, emdb = refined.folder / "J4", refined.folder / "deposit/emdb"
    for name, source in {"primary_map": "sharpened", "half_map_1": "half_a", "half_map_2": "half_b"}.items():
        assert mrcfile.validate(emdb / f"{name}.mrc")
        assert np.array_equal(read_map(emdb / f"{name}.mrc").values, read_map(job / f"{source}.mrc").values)
    assert len(ET.parse(emdb / "fsc.xml").getroot().findall("coordinate")) == 25
    assert struct.unpack(">II", (emdb / "picture.png").read_bytes()[16:24]) == (500, 500)

    surface = read_map(emdb / "primary_map.mrc").values >= refined.results("deposit")["contour"]
    truth = read_map(refined.folder / "J1/truth.mrc").values
    assert surface[truth > 0.5 * truth.max()].all()
    assert not surface[truth < 0.1 * truth.max()].any()

    methods, results = methods_of(emdb.parent), refined.results("J4")
    table = read_star(refined.folder / "J3/particles.star")["particles"]
    defocus = (column(table, "rlnDefocusU") + column(table, "rlnDefocusV")) / 2e4
    expected = {
        "Voltage (kV)": "300",
        "Electron dose (e/Å²)": "[to fill in]",
        "Magnification": "[to fill in]",
        "Defocus range (µm)": f"{defocus.min():.2f} to {defocus.max():.2f}",
        "Symmetry imposed": "C3",
        "Initial particle images (no.)": "500",
        "Final particle images (no.)": "400",
        "Map resolution (Å)": f"{results['resolution']:.2f}",
        "Map sharpening B-factor (Å²)": f"{results['bfactor']:.1f}",
    }
    assert {name: methods[name][0] for name in expected} == expected
    assert [methods[f"J{i}"][0] for i in (1, 2, 4)] == ["simulate", "subset", "reconstruct"]
    assert methods["J3"][1:3] == ["'=evil|<b>", 'a,"b"\nc']
    assert r'| =evil\|\<b\> | a,"b" c |' in (emdb / "methods.md").read_text()
    cited = (emdb / "citations.txt").read_text()
    assert "Rosenthal PB, Henderson R (2003)" in cited
    assert "RELION" not in cited
    assert not (emdb.parent / "particles.star").exists()


def test_bare_half_maps_are_assessed_and_the_rest_is_left_open(refined, frazil):
    for name in ("half_a", "half_b"):
        shutil.copy(refined.folder / f"J4/{name}.mrc", frazil.folder)
    frazil("export", "--half-a", "half_a.mrc", "--half-b", "half_b.mrc", "--contour", 0.001, "--out", "out")
    assert frazil.results("out")["resolution"] == pytest.approx(refined.results("J4")["resolution"], rel=0.05)
    methods = methods_of(frazil.folder / "out")
    assert methods["Contour level"] == ["0.001"]
    assert methods["Symmetry imposed"] == methods["Final particle images (no.)"] == ["[to fill in]"]


@pytest.mark.parametrize("edit", [("--flip-hand",), ("--low-pass", 12)])
def test_a_primary_map_that_is_unlike_its_halves_is_warned_of(refined, edit):
    refined("edit-map", "--map", "J4", *edit, "--out", "edited", "--overwrite")
    said = refined("export", "--from", "J4", "--map", "edited", "--out", "own", "--overwrite").stderr
    assert ("agrees with the half maps only" in said) == ("--flip-hand" in edit)
    assert methods_of(refined.folder / "own")["edited"][0] == "edit-map"


def test_what_the_source_lacks_is_refused(refined):
    def refusal(*flags):
        return refined.refuses("export", *flags, "--out", "refused", "--overwrite")

    assert "--from" in refusal()
    assert "half maps" in refusal("--particles", "J2", "--format", "emdb")
    assert "needs particles" in refusal("--from", "J4", "--format", "cs")
    assert "--half-b" in refusal("--half-a", "J4")
    assert "EMDB" in refusal("--particles", "J2", "--contour", 1)
    assert "maximum" in refusal("--from", "J4", "--contour", 1e6)
