"""The jobs that make masks and edit, align, project and compare maps, against values worked out here."""

import mrcfile
import numpy as np
import pytest
from made_particles import MadeParticles
from scipy import ndimage
from scipy.spatial.transform import Rotation

from files import numbers, read_star

BOX, PIXEL = 48, 3.0
ANGLES = ("rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi")
POINTS = np.random.default_rng(4).uniform(-26, 26, (14, 3))
MIRROR = np.array([1, 1, -1])


def positions(box=BOX, pixel=PIXEL):
    """Each voxel's x, y and z in Å from the centre, along the last axis."""
    return np.moveaxis((np.indices((box,) * 3)[::-1] - box // 2) * pixel, 0, -1)


def blobs(points=POINTS, box=BOX, pixel=PIXEL):
    grid = positions(box, pixel)
    return sum(np.exp(-((grid - point) ** 2).sum(-1) / 60) for point in points)


def matrices(table):
    return Rotation.from_euler("ZYZ", numbers(table, *ANGLES), degrees=True).inv().as_matrix()


def seen(star, points):
    """Where each particle's image shows these points of its map."""
    rows = read_star(star)["particles"]
    origins = numbers(rows, "rlnOriginXAngst", "rlnOriginYAngst")
    return np.einsum("nij,pj->npi", matrices(rows), points)[..., :2] - origins[:, None]


def soft(distance, start, width):
    return 0.5 + 0.5 * np.cos(np.pi * np.clip((distance - start) / width, 0, 1))


def save(frazil, name, values, pixel=PIXEL, origin=(0, 0, 0)):
    with mrcfile.new(frazil.folder / name, values.astype(np.float32), overwrite=True) as file:
        file.voxel_size = pixel
        file.header.origin = origin


def load(frazil, name):
    return mrcfile.read(frazil.folder / name)


def placement(frazil, name):
    """The pixel size, then the origin."""
    with mrcfile.open(frazil.folder / name) as file:
        return [float(file.voxel_size.x), *file.header.origin.item()]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=0)


@pytest.fixture
def tool(frazil):
    """Runs a job into the folder "job", beside blobs.mrc and particles.star, and returns its main map."""
    MadeParticles(frazil.folder).write()
    save(frazil, "blobs.mrc", blobs())

    def run(command):
        frazil(*command.split(), "--out", "job", "--overwrite")
        assert "<img" in (frazil.folder / "job/report.html").read_text()
        names = {"make-mask": "mask.mrc", "project-map": "projections.mrcs", "compare-maps": "difference.mrc"}
        return load(frazil, "job/" + names.get(command.split()[0], "map.mrc"))

    return run


def test_masks_of_shapes(tool):
    r = positions() - [6, 0, -9]
    across, outside = np.hypot(r[..., 0], r[..., 1]), np.maximum(np.abs(r) - [15, 20, 25], 0)
    distances = {
        "sphere --size 50": np.linalg.norm(r, axis=-1) - 25,
        "cylinder --size 40,50": np.hypot(np.maximum(across - 20, 0), outside[..., 2]),
        "box --size 30,40,50": np.linalg.norm(outside, axis=-1),
    }
    for shape, distance in distances.items():
        mask = tool(f"make-mask --map blobs.mrc --shape {shape} --centre 6,0,-9 --dilate 2 --soften 12")
        assert_close(mask, soft(distance, 2, 12), 1e-4)


def test_a_mask_from_a_threshold_is_dilated_eroded_and_softened(tool):
    inside = blobs() >= 0.3
    distance = PIXEL * ndimage.distance_transform_edt(~inside)
    assert_close(tool("make-mask --map blobs.mrc --threshold 0.3"), soft(distance, 6, 9), 1e-4)
    eroded = tool("make-mask --map blobs.mrc --threshold 0.3 --dilate -3 --soften 0")
    assert np.array_equal(eroded, ndimage.binary_erosion(inside, np.ones((3, 3, 3))))


def test_an_automatic_mask_holds_the_particle_whatever_the_grey_scale(frazil, tool):
    save(frazil, "noisy.mrc", 1000 + 50 * (blobs() + np.random.default_rng(1).normal(0, 0.2, (BOX,) * 3)))
    mask = tool("make-mask --map noisy.mrc")
    assert mask[blobs() > 0.3].min() == 1
    assert mask[np.linalg.norm(positions(), axis=-1) > 66].max() == 0


def test_a_mask_of_a_chain_lies_where_a_viewer_shows_it(frazil, tool):
    save(frazil, "placed.mrc", blobs(), origin=(100, -50, 10))
    atoms = {"A": (190, 22, 70), "B": (160, 22, 100)}
    lines = [
        f"ATOM      1  CA  ALA {chain}   1    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           C\n"
        for chain, (x, y, z) in atoms.items()
    ]
    (frazil.folder / "model.pdb").write_text("".join(lines))
    mask = tool("make-mask --map placed.mrc --model model.pdb --chains A")
    assert_close(mask, soft(np.linalg.norm(positions() - [18, 0, -12], axis=-1), 6, 9), 1e-4)
    assert placement(frazil, "job/mask.mrc") == [PIXEL, 100, -50, 10]

    mask = tool("make-mask --model model.pdb --chains B --box 32 --pixel-size 3")
    assert_close(mask, soft(np.linalg.norm(positions(32) - [-15, 0, 15], axis=-1), 6, 9), 1e-4)
    assert placement(frazil, "job/mask.mrc") == [PIXEL, 175 - 48, 22 - 48, 85 - 48]
    request = ("make-mask", "--map", "blobs.mrc", "--model", "model.pdb")
    assert "2 of its 2 atoms lie outside" in frazil.refuses(*request, "--out", "a")
    assert "Its chains are A, B." in frazil.refuses(*request, "--chains", "C", "--out", "b")


def test_masks_are_combined_inverted_and_resampled(frazil, tool):
    def ball(x, box=BOX, pixel=PIXEL):
        return soft(np.linalg.norm(positions(box, pixel) - [x, 0, 0], axis=-1), 20, 20)

    a, b = ball(-12), ball(15)
    save(frazil, "a.mrc", a)
    save(frazil, "b.mrc", ball(15, 64, 2), 2)
    cases = {
        "--combine union": np.maximum(a, b),
        "--combine intersect": np.minimum(a, b),
        "--combine subtract": np.minimum(a, 1 - b),
        "--invert": 1 - np.maximum(a, b),
    }
    for flags, expected in cases.items():
        assert_close(tool(f"make-mask --mask a.mrc --mask b.mrc {flags}"), expected, 0.01)
    distance = PIXEL * ndimage.distance_transform_edt(a < 0.5 - 1e-6)
    assert_close(tool("make-mask --mask a.mrc --dilate 4 --soften 10"), soft(distance, 4, 10), 1e-4)


@pytest.mark.parametrize(
    ("flags", "box", "pixel"),
    [
        ("--box 40", 40, 3),
        ("--box 61", 61, 3),
        ("--resize 72", 72, 2),
        ("--box 40 --resize 32", 32, 3.75),
        ("--pixel-size 2.3", 62, 2.3),
        ("--pixel-size 3.3 --box 35", 35, 3.3),
    ],
)
def test_a_new_grid_keeps_the_density_and_its_place(frazil, tool, flags, box, pixel):
    assert_close(tool(f"edit-map --map blobs.mrc {flags}"), blobs(POINTS, box, pixel), 2e-3)
    assert_close(placement(frazil, "job/map.mrc"), [pixel, *[72 - box // 2 * pixel] * 3], 1e-3)


def test_a_map_with_unequal_sides_and_voxels_becomes_a_cube(frazil, tool):
    save(frazil, "odd.mrc", blobs(POINTS, 96, 1.5)[::2, 8:-8:2, :], (1.5, 3, 3))
    assert_close(tool("edit-map --map odd.mrc"), blobs(POINTS, 96, 1.5), 2e-3)


def test_filters_scale_each_wave(frazil, tool):
    x = positions()[..., 0]
    waves = {period: np.cos(2 * np.pi * x / period) for period in (144, 24, 9)}
    save(frazil, "waves.mrc", sum(waves.values()))
    assert_close(tool("edit-map --map waves.mrc --low-pass 24"), waves[144] + waves[24] / 2, 1e-4)
    sharpened = tool("edit-map --map waves.mrc --high-pass 48 --low-pass 12 --bfactor -800 --invert")
    assert_close(sharpened, -np.exp(200 / 24**2) * waves[24], 1e-4)


def test_masking_symmetrising_and_recentring(frazil, tool):
    mask = soft(np.linalg.norm(positions(), axis=-1), 20, 20)
    save(frazil, "mask.mrc", mask)
    assert_close(tool("edit-map --map blobs.mrc --mask mask.mrc"), blobs() * mask, 1e-5)
    mates = np.concatenate([turn.apply(POINTS) for turn in Rotation.create_group("C3")])
    assert_close(tool("edit-map --map blobs.mrc --symmetry C3"), blobs(mates) / 3, 5e-3)
    pair = np.array([[10, 5, 0], [-10, -5, 0]])
    save(frazil, "aside.mrc", blobs(pair + np.array([30, -21, 9])))
    assert_close(tool("edit-map --map aside.mrc --recentre"), blobs(pair), 1e-3)


def test_poses_follow_a_shift_and_a_flip(frazil, tool):
    edited = tool("edit-map --map blobs.mrc --centre 6,-3,12 --flip-hand --particles particles.star")
    moved = (POINTS - [6, -3, 12]) * MIRROR
    assert_close(edited, blobs(moved), 1e-5)
    given, carried = frazil.folder / "particles.star", frazil.folder / "job/particles.star"
    assert_close(seen(carried, moved), seen(given, POINTS), 1e-3)


@pytest.mark.parametrize("flipped", [False, True])
def test_a_map_is_aligned_from_any_start_on_another_grid(frazil, tool, flipped):
    moved = Rotation.random(random_state=3).apply(POINTS * (MIRROR if flipped else 1)) + np.array(
        [20, -14, 9]
    )
    save(frazil, "moved.mrc", 5 + 0.01 * blobs(moved, 70, 2.4), 2.4)
    aligned = tool("align-map --map moved.mrc --reference blobs.mrc --particles particles.star")
    assert_close((aligned - 5) / 0.01, blobs(), 0.04)
    assert frazil.results("job")["flipped"] == flipped
    given, carried = frazil.folder / "particles.star", frazil.folder / "job/particles.star"
    assert_close(seen(carried, POINTS), seen(given, moved), 0.2)
    if flipped:
        tool("align-map --map moved.mrc --reference blobs.mrc --keep-hand")
        assert not frazil.results("job")["flipped"]
        assert frazil.results("job")["correlation"] < 0.8


def test_a_local_fit_finds_a_small_motion(frazil, tool):
    save(frazil, "moved.mrc", blobs(Rotation.from_rotvec([0, 6, 8], degrees=True).apply(POINTS) + 2))
    assert_close(tool("align-map --map moved.mrc --reference blobs.mrc --local"), blobs(), 0.04)
    assert frazil.results("job")["rotation"] == pytest.approx(10, abs=0.2)


def test_a_map_is_put_on_the_axes_of_the_group_that_it_shows(frazil, tool):
    mates = np.concatenate([turn.apply(1.2 * POINTS[:4]) for turn in Rotation.create_group("D3")])
    moved = Rotation.random(random_state=5).apply(mates) + np.array([-15, 6, 11])
    save(frazil, "moved.mrc", blobs(moved))
    aligned = tool("align-map --map moved.mrc --particles particles.star")
    results = frazil.results("job")
    assert results["symmetry"] == "D3"
    assert_close(aligned, load(frazil, "job/symmetrised.mrc"), 0.04)
    motion = np.array(results["motion"].split(","), float).reshape(3, 4)
    placed = (moved - motion[:, 3]) @ motion[:, :3]
    assert_close(aligned, blobs(placed), 0.01)
    given, carried = frazil.folder / "particles.star", frazil.folder / "job/particles.star"
    assert_close(seen(carried, placed), seen(given, moved), 0.01)
    assert (
        "correlates only"
        in frazil("align-map", "--map", "moved.mrc", "--symmetry", "C5", "--out", "c5").stderr
    )


def test_real_beta_galactosidase_shows_d2_and_fits_its_reference(frazil, data):
    frazil("reconstruct", "--particles", data / "betagal/posed.star", "--out", "c1")
    frazil("edit-map", "--map", "c1", "--flip-hand", "--centre", "7,0,-7", "--out", "flipped")
    frazil("align-map", "--map", "flipped", "--out", "axes")
    assert frazil.results("axes")["symmetry"] == "D2"
    frazil("align-map", "--map", "flipped", "--reference", data / "betagal/reference.mrc", "--out", "fitted")
    assert frazil.results("fitted")["flipped"]
    frazil("compare-maps", "--map", "fitted", "--reference", data / "betagal/reference.mrc", "--out", "fsc")
    assert frazil.results("fsc")["resolution"] < 12


def test_projections_show_the_points_where_their_angles_say(frazil, tool):
    images = tool("project-map --map blobs.mrc --spacing 30")
    rotations = matrices(read_star(frazil.folder / "job/projections.star")["particles"])
    for image, rotation in zip(images, rotations, strict=True):
        assert_close(image, blobs(POINTS @ rotation.T).sum(0), 0.01 * image.max())
    assert_close(
        tool("project-map --map blobs.mrc --angles 0,0,0").squeeze(), blobs().sum(0), 0.01 * images[0].max()
    )


@pytest.mark.parametrize("group", ["C1", "D2", "O"])
def test_views_cover_the_sphere_once(frazil, tool, group):
    tool(f"project-map --map blobs.mrc --spacing 10 --symmetry {group}")
    views = matrices(read_star(frazil.folder / "job/projections.star")["particles"])[:, 2]
    mates = np.concatenate([turn.apply(views) for turn in Rotation.create_group(group)])
    directions = Rotation.random(500, random_state=1).apply([0, 0, 1])
    assert np.abs(directions @ mates.T).max(1).min() > np.cos(np.radians(10))
    assert len(mates) < 1.5 * 2 * np.pi / np.radians(10) ** 2


def test_the_fsc_falls_where_two_maps_part(frazil, tool):
    rng = np.random.default_rng(2)
    axes = np.meshgrid(*[np.fft.fftfreq(BOX, 1 / BOX)] * 3, indexing="ij")
    shells = np.linalg.norm(axes, axis=0).round()
    a, b = np.fft.fftn(rng.standard_normal((2, BOX, BOX, BOX)), axes=(1, 2, 3))
    save(frazil, "a.mrc", np.fft.ifftn(a).real)
    save(frazil, "b.mrc", 7 * np.fft.ifftn(np.where(shells <= 12, a, b)).real)
    tool("compare-maps --map b.mrc --reference a.mrc")
    assert frazil.results("job")["unmasked_resolution"] == pytest.approx(BOX * PIXEL / 12.5, rel=0.01)
    curve = numbers(
        read_star(frazil.folder / "job/fsc.star")["fsc"], "rlnFourierShellCorrelationUnmaskedMaps"
    )
    assert_close(curve[:, 0], np.arange(BOX // 2 + 1) <= 12, 0.08)


def test_the_difference_shows_what_is_missing_and_not_the_grid_or_grey_scale(frazil, tool):
    save(frazil, "fine.mrc", 3 + 9 * blobs(POINTS, 80, 2), 2)
    assert np.abs(tool("compare-maps --map fine.mrc --reference blobs.mrc")).max() < 0.02
    assert frazil.results("job")["correlation"] > 0.999
    save(frazil, "less.mrc", blobs(POINTS[1:]))
    difference = tool("compare-maps --map less.mrc --reference blobs.mrc")
    assert_close(positions().reshape(-1, 3)[difference.argmin()], POINTS[0], PIXEL)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("make-mask", "nothing to make a mask from"),
        ("make-mask --shape sphere --size 50", "no grid"),
        ("make-mask --map blobs.mrc --shape cylinder --size 50", "DIAMETER,HEIGHT"),
        ("make-mask --map blobs.mrc --threshold 50", "run from"),
        ("make-mask --map blobs.mrc --dilate -200", "is empty"),
        ("make-mask --map dark.mrc", "no bright particle"),
        ("make-mask --mask dark.mrc", "between 0 and 1"),
        ("edit-map --map blobs.mrc --centre 1,2", "not 3 numbers"),
        ("edit-map --map blobs.mrc --centre 0,0,500", "outside the map's box"),
        ("edit-map --map blobs.mrc --pixel-size 0.1", "a box of 1440"),
        ("edit-map --map blobs.mrc --box 1024 --memory 1", "memory"),
        ("edit-map --map blobs.mrc --low-pass 20 --high-pass 10", "would remove all"),
        ("edit-map --map blobs.mrc --bfactor -5000", "a million times"),
        ("edit-map --map nan.mrc", "NaN"),
        ("edit-map --map bare.mrc", "no pixel size"),
        ("align-map --map flat.mrc", "every voxel is 0"),
        ("align-map --map blobs.mrc --diameter 500", "does not suit"),
        ("align-map --map blobs.mrc --reference blobs.mrc --symmetry C2", "does not go with"),
        ("project-map --map image.mrc", "Give a 3D map"),
        ("compare-maps --map blobs.mrc --reference flat.mrc", "every voxel is 0"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bad_requests_are_refused(frazil, command, words):
    one = blobs(POINTS[:1])
    maps = {"blobs": one, "dark": -one, "flat": 0 * one, "nan": np.log(one - 0.1), "image": one[0]}
    for name, values in maps.items():
        save(frazil, f"{name}.mrc", values)
    save(frazil, "bare.mrc", one, 0)
    assert words in frazil.refuses(*command.split(), "--out", "job")
    assert not list(frazil.folder.glob("job/*.mrc"))
