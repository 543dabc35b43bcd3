"""The tools for sets of particles."""

import shutil

import mrcfile
import numpy as np
import pytest
from made_particles import BOX, COUNT, PIXEL, MadeParticles, star_text
from scipy.spatial.transform import Rotation

from files import numbers, read_map, read_star

ANGLES = ("rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")
ORIGINS = ("rlnOriginXAngst", "rlnOriginYAngst")


@pytest.fixture
def made(tmp_path):
    made = MadeParticles(tmp_path)
    made.rows["frazilUid"] = [2**63 + row for row in range(COUNT)]
    made.rows["rlnRandomSubset"] = [row % 2 + 1 for row in range(COUNT)]
    made.rows["rlnMicrographName"] = [
        f"FoilHole_{row}_Data_77_{row % 4}_20250108.mrc" for row in range(COUNT)
    ]
    return made.write()


@pytest.fixture
def run(frazil):
    """Runs a job, and returns the blocks of one of its tables."""

    def run(job, *flags, particles="particles.star", out="job", table="particles"):
        frazil(job, "--particles", *particles.split(), *flags, "--out", out)
        return read_star(frazil.folder / out / f"{table}.star")

    return run


def part(made, name, rows, optics=None, without=(), **columns):
    """Writes some rows as a table of their own."""
    chosen = {
        label: [values[row] for row in rows] for label, values in made.rows.items() if label not in without
    }
    (made.folder / name).write_text(
        star_text({"optics": made.optics | (optics or {}), "particles": chosen | columns})
    )


def rows_of(blocks):
    return [int(uid) - 2**63 for uid in blocks["particles"]["frazilUid"]]


def assert_unchanged(blocks, made, but=()):
    for label in made.rows.keys() - set(but):
        assert blocks["particles"][label] == [str(made.rows[label][row]) for row in rows_of(blocks)], label


def rotations(table):
    """Each takes the image's axes to the map's."""
    return Rotation.from_euler("ZYZ", numbers(table, *ANGLES), degrees=True)


TABLE_JOBS = {
    "select": ["--where", "row > 1"],
    "join": ["other.star"],
    "split": ["--parts", 2],
    "subset": ["--count", 5],
    "intersect": ["--with", "other.star"],
    "exclude": ["--with", "other.star"],
    "remove-duplicates": [],
    "recentre": ["--x", 5],
    "expand-symmetry": ["--symmetry", "C2"],
    "group-exposures": [],
}


@pytest.mark.parametrize("job", TABLE_JOBS)
def test_jobs_on_tables_read_no_image_and_refuse_bad_tables(frazil, made, job):
    part(made, "other.star", range(9))
    command = [job, "--particles", "particles.star", *TABLE_JOBS[job], "--overwrite", "--out", "job"]
    made.stack.write_text("no images")
    frazil(*command)
    made.stack.unlink()
    assert "stacks of particles.star were not found" in frazil(*command).stderr
    made.rows["rlnImageName"][0] = "0@Extract/stack.mrcs"
    assert "counted from 1" in frazil.refuses(*command[:2], made.write().star, *command[3:])
    part(made, "particles.star", [])
    assert "particles.star: is empty" in frazil.refuses(*command)


def test_join_takes_each_particle_once_and_merges_equal_optics(made, run):
    part(made, "a.star", range(20))
    part(
        made,
        "b.star",
        range(15, 30),
        {"rlnOpticsGroup": [7], "rlnVoltage": ["300.000000"]},
        rlnOpticsGroup=[7] * 15,
    )
    part(made, "c.star", range(30, 40), {"rlnBeamTiltX": [0.5], "rlnOddZernike": ["[1,2]"]})
    joined = run("join", particles="a.star b.star c.star")
    assert rows_of(joined) == list(range(COUNT))
    assert_unchanged(joined, made, but=["rlnOpticsGroup"])
    assert joined["particles"]["rlnOpticsGroup"] == ["1"] * 30 + ["2"] * 10
    optics = joined["optics"]
    assert (optics["rlnOpticsGroup"], optics["rlnOpticsGroupName"]) == (["1", "2"], ["gridA", "gridA_2"])
    assert (optics["rlnBeamTiltX"], optics["rlnOddZernike"]) == (["0", "0.5"], ["[0,0]", "[1,2]"])
    assert rows_of(read_star(made.folder / "job/rejected.star")) == list(range(15, 20))
    apart = run("join", "--separate-optics", particles="a.star b.star job", out="apart")
    assert apart["optics"]["rlnOpticsGroupName"] == ["gridA", "gridA_2", "gridA_2_2"]


def test_join_completes_columns_without_inventing_poses(frazil, made, run):
    part(made, "a.star", range(20), rlnCtfScalefactor=[0.9] * 20, score=[3] * 20, note=["x"] * 20)
    part(
        made, "b.star", range(20, 40), without=(*ANGLES, "rlnRandomSubset", "rlnDefocusV", "rlnDefocusAngle")
    )
    rows = run("join", particles="a.star b.star")["particles"]
    assert [rows[label][-1] for label in ("rlnCtfScalefactor", "score", "note")] == ["1", "nan", "None"]
    assert rows["rlnDefocusV"][-1] == rows["rlnDefocusU"][-1]
    assert rows["rlnRandomSubset"][:20] == ["1", "2"] * 10
    assert sorted(rows["rlnRandomSubset"][20:]) == ["1"] * 10 + ["2"] * 10
    assert rows["frazilPartialAngleRot"][0] == str(made.rows["rlnAngleRot"][0])
    assert "has no poses" in frazil.refuses("reconstruct", "--particles", "job", "--out", "map")
    part(made, "b.star", range(20, 40), without=["rlnDefocusU"])
    assert "b.star: lacks rlnDefocusU" in frazil.refuses(
        "join", "--particles", "a.star", "b.star", "--out", "no"
    )


def test_join_keeps_other_images_that_share_an_id(made, run):
    part(made, "a.star", range(3))
    part(made, "b.star", range(3, 6), frazilUid=made.rows["frazilUid"][:3])
    rows = rows_of(run("join", particles="a.star b.star"))
    assert rows[:3] == [0, 1, 2]
    assert len(set(rows)) == 6


def test_intersect_and_exclude(made, run):
    part(made, "a.star", range(30, 9, -1))
    part(made, "b.star", range(20))
    both = run("intersect", "--with", "a.star", "b.star", out="both")
    assert rows_of(both) == list(range(10, 20))
    assert_unchanged(both, made)
    assert rows_of(run("exclude", "--with", "a.star", "b.star", out="rest")) == list(range(31, 40))
    part(made, "c.star", [4, 5], frazilUid=[1, 2], rlnImageName=[f"{i}@{made.stack}" for i in (8, 9)])
    assert rows_of(run("intersect", "--with", "c.star", "--by", "image", out="image")) == [7, 8]
    assert rows_of(run("intersect", "--with", "c.star", "--by", "micrograph", out="micrograph")) == [4, 5]


def test_a_table_without_ids_gets_those_that_import_gives(made, run):
    part(made, "particles.star", range(COUNT), without=["frazilUid"])
    part(made, "few.star", [7, 3], without=["frazilUid"])
    ids = run("import", out="imported")["particles"]["frazilUid"]
    assert run("intersect", "--with", "few.star", particles="imported")["particles"]["frazilUid"] == [
        ids[3],
        ids[7],
    ]


def test_subsets_are_balanced_nested_and_independent_of_the_order(made, run):
    few, many = rows_of(run("subset", "--count", 10, out="few")), run("subset", "--fraction", 0.5, out="many")
    assert_unchanged(many, made)
    assert (len(few), sum(row % 2 for row in few), len(rows_of(many))) == (10, 5, 20)
    assert set(few) < set(rows_of(many))
    assert rows_of(run("subset", "--count", 10, "--seed", 2, out="other")) != few
    part(made, "reversed.star", range(COUNT)[::-1])
    assert rows_of(run("subset", "--count", 10, particles="reversed.star")) == few[::-1]


def test_split(frazil, made, run):
    def parts(out, *flags):
        run("split", *flags, out=out, table="part_01")
        return [rows_of(read_star(file)) for file in sorted((made.folder / out).glob("*.star"))]

    random = parts("random", "--parts", 4)
    assert sorted(row for rows in random for row in rows) == list(range(COUNT))
    assert [(len(rows), sum(row % 2 for row in rows)) for rows in random] == [(10, 5)] * 4
    assert parts("batches", "--size", 30) == [list(range(30)), list(range(30, 40))]
    part(made, "particles.star", range(5), rlnClassNumber=[10, 2, 10, "2.000", 1])
    assert parts("classes", "--by", "ClassNumber") == [[4], [1, 3], [0, 2]]
    assert rows_of(run("subset", "--fraction", 1, particles="classes.part_03")) == [0, 2]
    assert "exactly one" in frazil.refuses("split", "--particles", made.star, "--out", "no")


def test_duplicates_are_judged_after_alignment_and_the_best_is_kept(frazil, made, run):
    # At 2 Å a pixel, and less the origins, they lie at 0, 15, 30, 200, 200 and (elsewhere) 0 Å.
    columns = {
        "rlnMicrographName": list("aaaaab"),
        "rlnCoordinateX": [0, 7.5, 15, 100, 130, 0],
        "rlnCoordinateY": [9] * 6,
        "rlnOriginXAngst": [0, 0, 0, 0, 60, 0],
        "rlnOriginYAngst": [0] * 6,
        "merit": [1, 2, 1, "nan", 0, 0],
    }
    part(made, "particles.star", range(6), {"rlnMicrographPixelSize": [2]}, **columns)
    assert rows_of(run("remove-duplicates")) == [0, 2, 3, 5]
    assert rows_of(run("remove-duplicates", "--score", "merit", out="best")) == [1, 4, 5]
    assert rows_of(run("remove-duplicates", "--micrograph-pixel-size", 4, out="far")) == list(range(6))
    part(made, "particles.star", range(6), **columns)
    assert "--micrograph-pixel-size" in frazil.refuses(
        "remove-duplicates", "--particles", made.star, "--out", "no"
    )


def test_expansion_gives_every_equivalent_pose_once(made, run):
    rows = run("expand-symmetry", "--symmetry", "D3")["particles"]
    assert len(set(rows["frazilUid"])) == 6 * COUNT
    for label, values in made.rows.items():
        assert rows[label][::6] == [str(value) for value in values]
    for label in ("rlnImageName", "rlnRandomSubset", *ORIGINS):
        assert rows[label][5::6] == rows[label][::6]
    assert rows["frazilSourceUid"][5::6] == rows["frazilUid"][::6]
    turns = rotations(rows)[6:12] * rotations(rows)[6].inv()
    for operator in Rotation.create_group("D3"):
        assert np.count_nonzero((turns * operator.inv()).magnitude() < 1e-6) == 1
    assert len(run("remove-duplicates", particles="job", out="back")["particles"]["frazilUid"]) == COUNT


def test_expanding_one_half_set_and_joining_it_back_keeps_halves_and_sources(frazil, made, run):
    run("select", "--where", "rlnRandomSubset == 2", out="half")
    run("expand-symmetry", "--symmetry", "C2", particles="half", out="expanded")
    assert "Warning" not in frazil("join", "--particles", "expanded", "half.rejected", "--out", "job").stderr
    rows = read_star(made.folder / "job/particles.star")["particles"]
    assert rows["rlnRandomSubset"] == ["2"] * 40 + ["1"] * 20
    assert rows["frazilSourceUid"][40:] == rows["frazilUid"][40:]


def test_downsampling_keeps_the_low_frequencies_in_place(made, run):
    def waves(box):
        y, x = (np.indices((box, box)) - box // 2) / box
        return np.cos(2 * np.pi * (3 * x + 2 * y) + 1), np.cos(2 * np.pi * 12 * x)

    made.images[:] = sum(waves(BOX)) * np.arange(1, COUNT + 1)[:, None, None]
    made.rows["frazilContrastInverted"] = [0, 1] * 20
    made.rows["rlnImageName"][2] = made.rows["rlnImageName"][0]
    made.write()
    small = run("downsample", "--box", 16, "--keep-values")
    assert_unchanged(small, made, but=["rlnImageName", "frazilContrastInverted"])
    assert (small["optics"]["rlnImageSize"], small["optics"]["rlnImagePixelSize"]) == (["16"], ["6"])
    assert set(small["particles"]["frazilContrastInverted"]) == {"0"}
    assert small["particles"]["rlnImageName"][:4] == [
        f"00000{i}@job/stacks/group_01.mrcs" for i in (1, 2, 1, 3)
    ]
    images = mrcfile.read(made.folder / "job/stacks/group_01.mrcs")
    assert np.allclose(images[:3], waves(16)[0] * np.array([1, -2, -4])[:, None, None], atol=1e-4)


def test_downsampling_normalises_and_suits_each_optics_group(frazil, run):
    frazil("simulate", "--count", 12, "--optics-groups", 3, "--box", 64, "--pixel-size", 3, "--out", "data")
    old, new = (
        read_star(frazil.folder / "data/particles.star"),
        run("downsample", "--pixel-size", 7, particles="data"),
    )
    before, after = (numbers(table["optics"], "rlnImageSize", "rlnImagePixelSize") for table in (old, new))
    assert after.prod(1) == pytest.approx(before.prod(1))
    assert after[:, 0].tolist() == (2 * np.ceil(before.prod(1) / 14)).tolist()
    image = mrcfile.read(frazil.folder / "job/stacks/group_03.mrcs")[0]
    background = image[np.hypot(*(np.indices(image.shape) - len(image) // 2)) > 0.375 * len(image)]
    assert (background.mean(), background.std()) == pytest.approx((0, 1), abs=1e-4)
    assert "larger than the box" in frazil.refuses(
        "downsample", "--particles", "data", "--box", 128, "--out", "no"
    )


@pytest.mark.parametrize("box", [None, 40])
def test_a_map_from_recentred_particles_has_the_point_at_its_centre(frazil, run, box):
    z, y, x = np.indices((48, 48, 48)) - 24
    blob = np.exp(-((x - 6) ** 2 + (y + 4) ** 2 + (z - 2) ** 2) / 8).astype(np.float32)
    mrcfile.write(frazil.folder / "blob.mrc", blob, voxel_size=4)
    clean = ("--no-noise", "--no-neighbour", "--count", 60, "--box", 48, "--pixel-size", 4)
    frazil("simulate", "--map", "blob.mrc", *clean, "--out", "data")
    truth = read_map(frazil.folder / "data/truth.mrc").values
    assert np.unravel_index(truth.argmax(), truth.shape) == (26, 20, 30)
    flags = ("--mask", "blob.mrc", "--box", box) if box else ("--x", 24, "--y", -16, "--z", 8)
    run("recentre", *flags, particles="data.truth")
    frazil("reconstruct", "--particles", "job", "--out", "map")
    found = read_map(frazil.folder / "map/map.mrc")
    assert np.unravel_index(found.values.argmax(), found.values.shape) == ((box or 48) // 2,) * 3


def test_recentring_moves_images_and_coordinates_together(made, run):
    place = {
        "rlnCoordinateX": [100],
        "rlnCoordinateY": [200],
        ORIGINS[0]: [2 * PIXEL + 1],
        ORIGINS[1]: [-PIXEL],
    }
    part(made, "particles.star", [0], {"rlnMicrographPixelSize": [PIXEL / 2]}, **place)
    rows = run("recentre")["particles"]
    assert numbers(rows, *place).tolist() == [[96, 202, 1, 0]]
    image = mrcfile.read(made.folder / "job/stacks/group_01.mrcs").squeeze()
    assert np.array_equal(image, np.roll(made.images[0], (-1, 2), (0, 1)))


def test_exposures_are_grouped_by_name(frazil, made, run):
    grouped = run("group-exposures")
    assert grouped["optics"]["rlnOpticsGroupName"] == [f"gridA_77_{i}" for i in range(4)]
    assert grouped["optics"]["rlnVoltage"] == ["300"] * 4
    assert grouped["particles"]["rlnOpticsGroup"] == list("1234") * 10
    assert_unchanged(grouped, made, but=["rlnOpticsGroup"])
    again = run("group-exposures", "--pattern", r"Hole_(\d?)\d_", particles="job", out="again")
    assert len(again["optics"]["rlnOpticsGroup"]) == 16
    for pattern, words in (
        ("(", "no regular expression"),
        ("_1_", "FoilHole_0_Data_77_0_20250108.mrc does not"),
    ):
        assert words in frazil.refuses(
            "group-exposures", "--particles", made.star, "--pattern", pattern, "--out", "no"
        )


@pytest.mark.parametrize("maker", ["EPU", "SerialEM"])
def test_exposures_are_grouped_by_the_beam_shifts_in_real_files(frazil, made, run, data, maker):
    folder, real = made.folder / "session/square", data / "formats/real"
    folder.mkdir(parents=True)
    shifts = np.array([divmod(row % 9, 3) for row in range(COUNT)]) + np.random.default_rng(1).normal(
        0, 0.03, (COUNT, 2)
    )
    for row, (x, y) in enumerate(shifts):
        if maker == "EPU":
            text = next(real.glob("FoilHole*.xml")).read_text().replace("0.060867246240377426", str(x))
            (folder / f"shot_{row}.xml").write_text(text.replace("-0.15422800183296204", str(y)))
        else:
            text = (real / "movie.mdoc").read_text().replace("2.69654 -0.304661", f"{x} {y}")
            (folder / f"shot_{row}.tif.mdoc").write_text(text, newline="\r\n")
    made.rows["rlnMicrographName"] = [f"J2/0123_shot_{row}_fractions_aligned.mrc" for row in range(COUNT)]
    made.write()
    groups = run("group-exposures", "--beam-shifts", "session")["particles"]["rlnOpticsGroup"]
    assert len(set(groups)) == 9
    assert groups[9:] == groups[:-9]
    assert (
        len(
            run("group-exposures", "--beam-shifts", "session", "--groups", 3, out="3")["optics"]["rlnVoltage"]
        )
        == 3
    )
    next(folder.glob("shot_1.*")).unlink()
    message = frazil.refuses(
        "group-exposures", "--particles", made.star, "--beam-shifts", "session", "--out", "no"
    )
    assert "part of J2/0123_shot_1_fractions_aligned.mrc" in message


def test_relocation_finds_stacks_and_micrographs_and_checks_them(frazil, made, run):
    (made.folder / "disk").mkdir()
    (made.folder / "disk" / made.rows["rlnMicrographName"][0]).touch()
    assert (
        "keep their old place"
        in frazil("relocate", "--particles", made.star, "--to", "disk", "--out", "old").stderr
    )
    shutil.move(made.stack, made.folder / "disk")
    moved = run("relocate", "--to", "disk")
    assert_unchanged(moved, made, but=["rlnImageName", "rlnMicrographName"])
    assert moved["particles"]["rlnImageName"][1] == "000002@disk/stack.mrcs"
    first, second = made.rows["rlnMicrographName"][:2]
    assert moved["particles"]["rlnMicrographName"][:2] == [f"disk/{first}", second]
    mrcfile.write(made.folder / "disk/stack.mrcs", made.images[:5], overwrite=True)
    assert "holds only 5" in frazil.refuses(
        "relocate", "--particles", made.star, "--to", "disk", "--out", "no"
    )
