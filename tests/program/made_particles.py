"""A small set of particles that a test can spoil or respell before writing it."""

import mrcfile
import numpy as np

COUNT, BOX, PIXEL = 40, 32, 3.0


def star_text(blocks):
    """From {block: {label: values}}."""
    lines = []
    for name, columns in blocks.items():
        lines += ["", f"data_{name}", "", "loop_"]
        lines += [f"_{label} #{i + 1}" for i, label in enumerate(columns)]
        lines += [" ".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    return "\n".join(lines) + "\n"


def column(table, label):
    return np.array(table[label], float)


class MadeParticles:
    """Noisy images of a blob, with random poses, and a map of that blob."""

    def __init__(self, folder):
        rng = np.random.default_rng(1)
        self.folder = folder
        z, y, x = np.indices((BOX, BOX, BOX)) - BOX // 2
        self.map = np.exp(-(x**2) / 30 - y**2 / 20 - z**2 / 10).astype(np.float32)
        self.images = self.map.sum(0) + rng.standard_normal((COUNT, BOX, BOX), np.float32)
        self.optics = {
            "rlnOpticsGroup": [1],
            "rlnOpticsGroupName": ["gridA"],
            "rlnVoltage": [300],
            "rlnSphericalAberration": [2.7],
            "rlnAmplitudeContrast": [0.1],
            "rlnImagePixelSize": [PIXEL],
            "rlnImageSize": [BOX],
        }
        ranges = {
            "rlnDefocusU": (15000, 16000),
            "rlnDefocusV": (14000, 15000),
            "rlnDefocusAngle": (0, 180),
            "rlnAngleRot": (-180, 180),
            "rlnAngleTilt": (0, 180),
            "rlnAnglePsi": (-180, 180),
            "rlnOriginXAngst": (-3, 3),
            "rlnOriginYAngst": (-3, 3),
        }
        self.rows = {label: rng.uniform(*ends, COUNT).round(3).tolist() for label, ends in ranges.items()}
        self.rows["rlnOpticsGroup"] = [1] * COUNT
        self.rows["rlnImageName"] = [f"{i + 1:06}@Extract/stack.mrcs" for i in range(COUNT)]
        self.star = folder / "particles.star"
        self.stack = folder / "Extract/stack.mrcs"

    def text(self):
        return star_text(({"optics": self.optics} if self.optics else {}) | {"particles": self.rows})

    def write(self):
        self.stack.parent.mkdir(exist_ok=True)
        mrcfile.write(self.stack, self.images, overwrite=True, voxel_size=PIXEL)
        mrcfile.write(self.folder / "map.mrc", self.map, overwrite=True, voxel_size=PIXEL)
        self.star.write_text(self.text())
        return self
