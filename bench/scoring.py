"""How close a map or a set of poses is to the truth. Every program is scored by this code, under one mask."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize
from scipy.spatial.transform import Rotation

from files import Array, Map, numbers, read_map, read_star

# The lowest shells hold few samples, and depend on how a program treats the solvent's level.
FIRST_SHELL = 5

ImageKey = tuple[int, str]


def _radii(box: int) -> Array:
    """Of each sample of a half spectrum, in Fourier pixels."""
    squares = fft.fftfreq(box, 1 / box) ** 2
    return np.asarray(np.sqrt(squares[:, None, None] + squares[:, None] + squares[: box // 2 + 1]))


def band_pass(volume: Map, finest: float, coarsest: float | None = None, order: int = 16) -> Array:
    """Keeps the detail between two resolutions in Å."""
    frequency = _radii(volume.box) / (volume.box * volume.pixel_size)
    gain = 1 / (1 + (frequency * finest) ** order)
    if coarsest:
        gain -= 1 / (1 + (frequency * coarsest) ** order)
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
        self._centre = _centre_of_mass(Map(smooth, self.map.pixel_size))
        distance = ndimage.distance_transform_edt(smooth < 0.2 * smooth.max(), sampling=self.map.pixel_size)
        self.mask: Array = np.cos(np.pi / 2 * np.clip((distance - 6) / 12, 0, 1)) ** 2
        self._masked_voxels = np.argwhere(distance < 18)
        # A fit at low resolution reaches far; the one that follows is finer.
        rng = np.random.default_rng(0)
        self._fit_stages = []
        for band, margin in (((14, None), 12), ((7, 25), 0)):
            voxels = rng.permutation(np.argwhere(distance <= margin))[:10000]
            self._fit_stages.append((band, voxels, band_pass(self.map, *band)[tuple(voxels.T)]))

    def resolution(self, path: Path, search: bool = False) -> float:
        """In Å, where the masked FSC first crosses 0.5, after a rigid fit from about the same frame.

        With `search` the map may have any orientation, either hand and up to 3% of magnification.
        """
        volume, motion = self._search(read_map(path)) if search else (read_map(path), np.zeros(6))
        fitted = np.zeros_like(self.mask)
        places = self._places(volume, self._masked_voxels, self._fit(volume, motion))
        fitted[tuple(self._masked_voxels.T)] = ndimage.map_coordinates(volume.values, places, order=5)
        curve = fsc(fitted * self.mask, self.map.values * self.mask)
        return self.map.box * self.map.pixel_size / crossing_shell(curve, 0.5)

    def _places(self, volume: Map, voxels: NDArray[np.intp], motion: Array) -> Array:
        """Where the reference's voxels lie in the volume.

        The motion is a turn in degrees, a shift in Å and perhaps a magnification in per cent.
        """
        offsets = (voxels - self.map.box // 2) * self.map.pixel_size
        zoom = 1 + np.clip(motion[6:].sum(), -3, 3) / 100
        moved = zoom * offsets @ Rotation.from_rotvec(motion[:3], degrees=True).as_matrix().T + motion[3:6]
        return np.asarray(moved / volume.pixel_size + volume.box // 2).T

    def _residuals(self, motion: Array, volume: Map, voxels: NDArray[np.intp], wanted: Array) -> Array:
        """Their squares add up to 2 − 2 × the correlation."""
        # Trilinear, as in the scoring that the floors were set with. It favours places between voxels, so a
        # map that is already in the reference's frame scores up to 2% worse than a spline fit would give it.
        found = ndimage.map_coordinates(volume.values, self._places(volume, voxels, motion), order=1)
        return _standardised(found) - _standardised(wanted)

    def _misfit(self, motion: Array, volume: Map, voxels: NDArray[np.intp], wanted: Array) -> float:
        return float(np.sum(self._residuals(motion, volume, voxels, wanted) ** 2)) / 2 - 1

    def _fit(self, volume: Map, motion: Array) -> Array:
        for band, voxels, wanted in self._fit_stages:
            filtered = Map(band_pass(volume, *band), volume.pixel_size)
            motion = optimize.minimize(self._misfit, motion, (filtered, voxels, wanted), "Powell").x
        return motion

    def _search(self, volume: Map) -> tuple[Map, Array]:
        """The volume in the better hand, and a motion near the best."""
        (low_band, low_voxels, low), (high_band, high_voxels, high) = self._fit_stages
        candidates = []
        for hand in (volume, Map(volume.values[::-1], volume.pixel_size)):
            coarse = (Map(band_pass(hand, *low_band), hand.pixel_size), low_voxels[:3000], low[:3000])
            fine = (Map(band_pass(hand, *high_band), hand.pixel_size), high_voxels, high)
            candidates += [(self._polish(start, *coarse), fine, hand) for start in self._best_turns(*coarse)]
        # Pseudo-symmetric places, and the hands, differ only in the detail.
        candidates.sort(key=lambda one: self._misfit(one[0], *one[1]))
        finalists = [(self._polish(motion, *fine), fine, hand) for motion, fine, hand in candidates[:8]]
        motion, _, hand = min(finalists, key=lambda one: self._misfit(one[0], *one[1]))
        return hand, np.append(motion, 0)

    def _polish(self, motion: Array, volume: Map, voxels: NDArray[np.intp], wanted: Array) -> Array:
        return np.asarray(
            optimize.least_squares(self._residuals, motion, args=(volume, voxels, wanted), max_nfev=15).x
        )

    def _best_turns(self, volume: Map, voxels: NDArray[np.intp], wanted: Array) -> Iterator[Array]:
        """The best of many rotations about the centres of mass, none within 15° of a better one."""
        turns = Rotation.random(6000, np.random.default_rng(0))
        shifts = _centre_of_mass(volume) - turns.apply(self._centre)
        offsets = (voxels[:600] - self.map.box // 2) * self.map.pixel_size
        places = (turns.as_matrix() @ offsets.T + shifts[:, :, None]) / volume.pixel_size + volume.box // 2
        found = ndimage.map_coordinates(volume.values, places.swapaxes(0, 1), order=1)
        scores = _standardised(found) @ _standardised(wanted[:600])
        for _ in range(16):
            best = int(scores.argmax())
            yield np.concatenate([turns[best].as_rotvec(degrees=True), shifts[best]])
            scores[(turns * turns[best].inv()).magnitude() < np.radians(15)] = -np.inf


def _standardised(values: Array) -> Array:
    """With mean 0 and length 1 along the last axis."""
    centred = values - values.mean(-1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-300))


def _centre_of_mass(smooth: Map) -> Array:
    """Of the dense part, in Å from the box's centre."""
    level = np.median(smooth.values)
    weights = np.maximum(0, smooth.values - level - 0.2 * (smooth.values.max() - level)) + 1e-300
    return np.asarray((np.array(ndimage.center_of_mass(weights)) - smooth.box // 2) * smooth.pixel_size)


def share_recovered(before: float, after: float, best: float) -> float:
    """Of the resolution that was lost, in per cent: the smaller of the shares in Å and in frequency."""
    return 100 * min((before - after) / (before - best), (1 / after - 1 / before) / (1 / best - 1 / before))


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


def images(table: Path, **values: str) -> set[ImageKey]:
    """Those that a table lists, or only those of its rows that have these values."""
    rows = read_star(table)["particles"]
    return {
        _image_key(name)
        for row, name in enumerate(rows["rlnImageName"])
        if all(rows[label][row] == value for label, value in values.items())
    }


def best_choice_drops(classified: Path, good: set[ImageKey], kept_share: float) -> float:
    """The largest share of the others that a choice of classes drops while keeping this share of the good."""
    rows = read_star(classified)["particles"]
    is_good = np.array([_image_key(name) in good for name in rows["rlnImageName"]])
    classes = np.array(rows["rlnClassNumber"])
    # A knapsack: least[n] is the fewest others that come with exactly n good particles.
    least = np.append(0, np.full(len(good), np.inf))
    for number in set(classes):
        members = is_good[classes == number]
        with_it = np.append(np.full(members.sum(), np.inf), least)[: len(least)] + (~members).sum()
        least = np.minimum(least, with_it)
    return 1 - float(least[np.arange(len(least)) / len(good) >= kept_share].min()) / int((~is_good).sum())


def _image_key(name: str) -> ImageKey:
    index, _, stack = name.partition("@")
    return int(index), Path(stack).name
