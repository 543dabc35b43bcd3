"""Scores picks against known positions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from files import numbers, read_star, write_star

Places = dict[str, NDArray[np.float64]]  # x and y in pixels, by the stem of the micrograph's name
COORDINATES = ("rlnCoordinateX", "rlnCoordinateY")


@dataclass(frozen=True)
class Match:
    recall: float  # the share of the marks that have a pick nearby
    precision: float  # those marks over all the picks, so a second pick on a particle is a false one
    picks_per_mark: float
    error: float  # the median distance of those picks, in pixels


def read_places(star: Path) -> Places:
    table = read_star(star)["particles"]
    stems = np.array([Path(name).stem for name in table["rlnMicrographName"]])
    return {str(stem): numbers(table, *COORDINATES)[stems == stem] for stem in np.unique(stems)}


def read_marks(folder: Path) -> Places:
    """From one file for each micrograph."""
    return {file.stem: numbers(read_star(file)[""], *COORDINATES) for file in folder.glob("*.star")}


def match(picks: Places, marks: Places, reach: float) -> Match:
    """`reach` is in pixels. Micrographs without marks are ignored."""
    distances: list[float] = []
    for name in marks.keys() & picks.keys():
        nearest = np.linalg.norm(marks[name][:, None] - picks[name], axis=2).min(axis=1)
        distances.extend(nearest[nearest <= reach])
    marked = sum(len(places) for places in marks.values())
    picked = sum(len(picks.get(name, ())) for name in marks)
    error = float(np.median(distances)) if distances else np.nan
    return Match(len(distances) / marked, len(distances) / max(picked, 1), picked / marked, error)


def write_places(star: Path, places: Places) -> Path:
    """As one table of picks, which names the micrographs by their stems."""
    rows = np.concatenate(list(places.values()))
    table = {"rlnMicrographName": [f"{name}.mrc" for name, some in places.items() for _ in some]}
    table |= {label: [str(value) for value in rows[:, axis]] for axis, label in enumerate(COORDINATES)}
    write_star(star, {"particles": table})
    return star


def average_precision(star: Path, marks: Places, reach: float) -> float:
    """From the best score down, each pick takes the nearest free mark within `reach` pixels, or is false.

    A mark that no pick takes counts with a precision of 0. Micrographs without marks are ignored.
    """
    table = read_star(star)["particles"]
    places, scores = numbers(table, *COORDINATES), numbers(table, "rlnAutopickFigureOfMerit")[:, 0]
    free = {name: np.ones(len(some), bool) for name, some in marks.items()}
    hits = []
    for row in np.argsort(-scores, kind="stable"):
        name = Path(table["rlnMicrographName"][row]).stem
        if name not in marks:
            continue
        distances = np.where(free[name], np.linalg.norm(marks[name] - places[row], axis=1), np.inf)
        hits.append(distances.min() <= reach)
        if hits[-1]:
            free[name][distances.argmin()] = False
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.sum(precisions * hits)) / sum(len(some) for some in marks.values())
