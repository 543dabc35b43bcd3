"""How close a map or a set of poses is to the truth. Every program is scored by this code, under one mask."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize
from scipy.spatial.transform import Rotation

from files import Array, Map, numbers, read_map, read_star

# The lowest shells hold few samples, and depend on how a program treats the solvent's level.
FIRST_SHELL = 5


def _radii(box: int) -> Array:
    """Of each sample of a half spectrum, in Fourier pixels."""
    squares = fft.fftfreq(box, 1 / box) ** 2
    return np.asarray(np.sqrt(squares[:, None, None] + squares[:, None] + squares[: box // 2 + 1]))


def band_pass(volume: Map, finest: float, coarsest: float | None = None) -> Array:
    """Keeps the detail between two resolutions in Å."""
    frequency = _radii(volume.box) / (volume.box * volume.pixel_size)
    gain = 1 / (1 + (frequency * finest) ** 16)
    if coarsest:
        gain -= 1 / (1 + (frequency * coarsest) ** 16)
    return np.asarray(fft.irfftn(fft.rfftn(volume.values) * gain, volume.values.shape))


def fsc(first: Array, second: Array) -> Array:
    """From shell 0 to Nyquist."""
    shells = np.rint(_radii(len(first))).astype(np.intp).ravel()

    def shell_sums(values: Array) -> Array:
        return np.asarray(np.bincount(shells, values.ravel())[: len(first) // 2 + 1], dtype=np.float64)

    a, b = fft.rfftn(first), fft.rfftn(second)
    return shell_sums((a * b.conj()).real) / np.sqrt(
        shell_sums(abs(a) ** 2) * shell_sums(abs(b) ** 2) + 1e-300
    )


def crossing_shell(curve: Array, threshold: float) -> float:
    """Where the curve first falls below the threshold, interpolated; the last shell if it never does."""
    for shell in range(FIRST_SHELL, len(curve)):
        before, after = float(curve[shell - 1]), float(curve[shell])
        if after < threshold:
            return shell - 1 + ((before - threshold) / (before - after) if before > threshold else 0)
    return len(curve) - 1


class Reference:
    """The map that results are scored against, and a soft mask made from it alone."""

    def __init__(self, path: Path) -> None:
        self.map = read_map(path)
        smooth = band_pass(self.map, 15)
        distance = ndimage.distance_transform_edt(smooth < 0.2 * smooth.max(), sampling=self.map.pixel_size)
        self.mask: Array = np.cos(np.pi / 2 * np.clip((distance - 6) / 12, 0, 1)) ** 2
        self._masked_voxels = np.argwhere(distance < 18)
        # A fit at low resolution reaches far; the one that follows is finer.
        rng = np.random.default_rng(0)
        self._fit_stages = []
        for band, margin in (((14, None), 12), ((7, 25), 0)):
            voxels = rng.permutation(np.argwhere(distance <= margin))[:10000]
            self._fit_stages.append((band, voxels, band_pass(self.map, *band)[tuple(voxels.T)]))

    def resolution(self, path: Path) -> float:
        """In Å, where the masked FSC first crosses 0.5, after a rigid fit from about the same frame."""
        volume = read_map(path)
        fitted = np.zeros_like(self.mask)
        places = self._places(volume, self._masked_voxels, self._fit(volume))
        fitted[tuple(self._masked_voxels.T)] = ndimage.map_coordinates(volume.values, places, order=5)
        curve = fsc(fitted * self.mask, self.map.values * self.mask)
        return self.map.box * self.map.pixel_size / crossing_shell(curve, 0.5)

    def _places(self, volume: Map, voxels: NDArray[np.intp], motion: Array) -> Array:
        """Where the reference's voxels lie in the volume, after a turn in degrees and a shift in Å."""
        offsets = (voxels - self.map.box // 2) * self.map.pixel_size
        moved = Rotation.from_rotvec(motion[:3], degrees=True).apply(offsets) + motion[3:]
        return np.asarray(moved / volume.pixel_size + volume.box // 2).T

    def _fit(self, volume: Map) -> Array:
        # Trilinear, as in the scoring that the floors were set with. It favours places between voxels, so a
        # map that is already in the reference's frame scores up to 2% worse than a spline fit would give it.
        def misfit(motion: Array, values: Array, voxels: NDArray[np.intp], wanted: Array) -> float:
            found = ndimage.map_coordinates(values, self._places(volume, voxels, motion), order=1)
            return -float(np.corrcoef(found, wanted)[0, 1])

        motion = np.zeros(6)
        for band, voxels, wanted in self._fit_stages:
            motion = optimize.minimize(misfit, motion, (band_pass(volume, *band), voxels, wanted), "Powell").x
        return motion


def share_of_poses_within(degrees: float, found: Path, truth: Path, symmetry: str) -> float:
    """Of all the true table's particles, matched by image name; one that was dropped counts as wrong."""
    found_table, true_table = (read_star(path)["particles"] for path in (found, truth))
    found_rotations, true_rotations = (
        Rotation.from_euler("ZYZ", numbers(table, "rlnAngleRot", "rlnAngleTilt", "rlnAnglePsi"), degrees=True)
        for table in (found_table, true_table)
    )
    true_rows = {_image_key(name): row for row, name in enumerate(true_table["rlnImageName"])}
    matched = true_rotations[[true_rows[_image_key(name)] for name in found_table["rlnImageName"]]]
    errors = [
        (matched.inv() * mate * found_rotations).magnitude() for mate in Rotation.create_group(symmetry)
    ]
    return int(np.count_nonzero(np.degrees(np.min(errors, axis=0)) <= degrees)) / len(true_rows)


def _image_key(name: str) -> tuple[int, str]:
    index, _, stack = name.partition("@")
    return int(index), Path(stack).name
