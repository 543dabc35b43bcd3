import json

import mrcfile
import numpy as np
import pytest
from made_particles import BOX, COUNT, PIXEL, MadeParticles

from files import numbers, read_star

PARTICLES = ("import", "--particles", "particles.star", "--out", "job")


@pytest.fixture
def made(tmp_path):
    return MadeParticles(tmp_path)


def output(frazil, job="job"):
    return read_star(frazil.folder / job / "particles.star")


def column(table, label):
    return numbers(table, label).ravel().tolist()


def test_rows_keep_their_order_and_columns_and_gain_an_id(frazil, made):
    made.rows["rlnImageName"].reverse()
    made.rows["rlnRandomSubset"] = [2, 2, 1, 2] * (COUNT // 4)
    made.rows["labScore"] = ["0.1234567890123456789"] * COUNT
    made.write()
    frazil(*PARTICLES)
    rows = output(frazil)["particles"]
    for label, values in made.rows.items():
        assert rows[label] == [str(value) for value in values]
    assert len(set(rows["frazilUid"])) == COUNT
    frazil("import", "--particles", "job", "--out", "again")
    assert (made.folder / "again/particles.star").read_text() == (
        made.folder / "job/particles.star"
    ).read_text()


def test_a_job_is_read_from_any_folder(frazil, made, tmp_path_factory):
    made.write()
    frazil(*PARTICLES[:-1], (elsewhere := tmp_path_factory.mktemp("elsewhere")) / "first")
    frazil("import", "--particles", "first", "--out", "second", cwd=elsewhere)
    assert output(frazil, elsewhere / "second")["particles"]["rlnImageName"][0] == f"000001@{made.stack}"
    assert (
        json.loads(frazil("inspect", "first/particles.star", "--json", cwd=elsewhere).stdout)["missing"] == []
    )


def test_relion_2_tables_gain_optics_groups_and_origins_in_angstrom(frazil, made):
    del made.rows["rlnOpticsGroup"], made.rows["rlnOriginXAngst"], made.rows["rlnOriginYAngst"]
    same = {"rlnVoltage": 200, "rlnSphericalAberration": 2, "rlnAmplitudeContrast": 0.07, "rlnOriginX": 2}
    made.rows |= {label: [value] * COUNT for label, value in (same | {"rlnDetectorPixelSize": 5}).items()}
    made.rows["rlnMagnification"] = [25000, 20000] * (COUNT // 2)
    made.optics = {}
    made.write()
    frazil(*PARTICLES)
    blocks = output(frazil)
    assert column(blocks["optics"], "rlnImagePixelSize") == [2, 2.5]
    assert column(blocks["optics"], "rlnImageSize") == [BOX, BOX]
    assert column(blocks["particles"], "rlnOriginXAngst")[:3] == [4, 5, 4]


def test_flags_supply_what_the_table_lacks(frazil, made):
    made.optics = {}
    made.write()
    assert "--voltage" in frazil.refuses(*PARTICLES)
    frazil(*PARTICLES, "--voltage", 200, "--cs", 1.4, "--amplitude-contrast", 0.07)
    labels = ("rlnVoltage", "rlnSphericalAberration", "rlnAmplitudeContrast", "rlnImagePixelSize")
    assert numbers(output(frazil)["optics"], *labels).tolist() == [[200, 1.4, 0.07, PIXEL]]


@pytest.mark.parametrize(("stated_box", "stretch"), [(BOX, 2), (2 * BOX, 1)], ids=["calibrated", "resized"])
def test_a_new_pixel_size_leaves_each_origin_on_its_particle(frazil, made, stated_box, stretch):
    made.optics["rlnImageSize"] = [stated_box]
    made.write()
    frazil(*PARTICLES, "--pixel-size", 2 * PIXEL)
    assert (frazil.results("job")["box"], frazil.results("job")["pixel_size"]) == (BOX, 2 * PIXEL)
    origins = column(output(frazil)["particles"], "rlnOriginXAngst")
    assert origins == pytest.approx(stretch * np.array(made.rows["rlnOriginXAngst"]))


def test_moved_stacks_are_found_with_stacks(frazil, made):
    made.write().stack.parent.rename(made.folder / "new place")
    assert "--stacks" in frazil.refuses(*PARTICLES)
    frazil(*PARTICLES, "--stacks", "new place")
    found = json.loads(frazil("inspect", "job/particles.star", "--json").stdout)
    assert found["image_path"][0] == "new place/stack.mrcs"
    assert found["image_mean"] == pytest.approx(made.images.mean((1, 2)), abs=1e-5)


def test_one_blank_particle_in_an_odd_box(frazil, made):
    made.rows = {label: values[:1] for label, values in made.rows.items()}
    made.images, made.optics["rlnImageSize"] = np.zeros((1, 7, 7), np.float32), [7]
    made.write()
    frazil(*PARTICLES)
    assert frazil.results("job")["particles"] == 1


def test_the_report_shows_the_particles_and_keeps_names_as_text(frazil, made):
    made.optics["rlnOpticsGroupName"] = ["<b>grid"]
    made.write()
    frazil(*PARTICLES)
    page = (made.folder / "job/report.html").read_text()
    for text in ("Images", "Defocus", "Astigmatism", "Viewing directions", "&lt;b&gt;grid"):
        assert text in page


def test_a_map_keeps_its_grid_and_its_origin_follows_the_pixel_size(frazil):
    values = np.random.default_rng(1).standard_normal((5, 6, 7), np.float32)
    with mrcfile.new(frazil.folder / "given.mrc", values) as given:
        given.voxel_size = 2
        given.header.nxstart = -3
    for flags, size in (((), 2), (("--pixel-size", 2.5), 2.5)):
        frazil("import", "--map", "given.mrc", *flags, "--out", "job", "--overwrite")
        with mrcfile.open(frazil.folder / "job/map.mrc") as written:
            np.testing.assert_array_equal(written.data, values)
            assert written.voxel_size.tolist() == (size, size, size)
            assert written.header.origin.tolist() == (-3 * size, 0, 0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_doubtful_map_is_imported_with_warnings(frazil):
    mrcfile.write(frazil.folder / "given.mrc", np.full((2, 2, 2), np.nan, np.float32))
    message = frazil("import", "--map", "given.mrc", "--out", "job").stderr
    assert "no pixel size" in message
    assert "NaN or infinity in 8 voxels" in message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "exactly one"),
        ("--particles particles.star --map map.mrc", "exactly one"),
        ("--map particles.star", "not a map"),
        ("--map map.mrc --voltage 300", "--voltage: applies only to particles"),
        ("--particles particles.star --flip-y", "--flip-y: applies only to CryoSPARC"),
        ("--particles particles.star --stacks nowhere", "nowhere: is no folder"),
    ],
)
def test_flags_that_make_no_sense(frazil, made, flags, words):
    made.write()
    assert words in frazil.refuses("import", *flags.split(), "--out", "job")
