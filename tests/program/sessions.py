"""A folder that a test fills as a microscope would, and the `frazil live` that watches it."""

import json
import shutil

from queues import until

from files import read_star

SMALL = ("--width", 320, "--height", 320, "--pixel-size", 4, "--frames", 4, "--particles-per-image", 25)
OPTICS = {"pixel-size": 4, "voltage": 300, "cs": 2.7, "dose": 50, "diameter": 125}


def simulate_movies(frazil, count, size=SMALL):
    """Returns the movies and their gain."""
    frazil("simulate", "--kind", "movies", "--count", count, *size, "--symmetry", "D4", "--out", "data/made")
    return sorted((frazil.folder / "data/made/movies").iterdir()), frazil.folder / "data/made/gain.mrc"


class Session:
    def __init__(self, frazil, env=None, **flags):
        self.frazil, self.env = frazil, env
        self.scope, self.folder = frazil.folder / "scope", frazil.folder / "live"
        self.scope.mkdir(exist_ok=True)
        given = OPTICS | {name.replace("_", "-"): value for name, value in flags.items()}
        self.command = ["live", "--watch", "scope", "--out", "live"]
        self.command += [f"--{name}={value}" for name, value in given.items() if value is not None]

    def start(self):
        with (self.frazil.folder / "live.log").open("a") as log:
            self.process = self.frazil.start(*self.command, env=self.env, stdout=log, stderr=log)
        return self

    def said(self):
        return (self.frazil.folder / "live.log").read_text()

    def put(self, file, name):
        (self.scope / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, self.scope / name)

    def steer(self, *flags):
        return json.loads(self.frazil("steer", "live", "--json", *flags).stdout)

    def until(self, condition=bool, **fields):
        """Returns the first status that meets the condition, and has these fields."""

        def reached():
            assert self.process.poll() is None, self.said()
            if not (self.folder / "session/status.json").exists():
                return None
            status = self.steer()
            return fields.items() <= status.items() and condition(status) and status

        return until(reached, self.said)

    def kill(self):
        self.process.kill()
        self.process.wait()
        until(lambda: self.steer()["phase"] in ("stopped", "finished"))

    def end(self, status=0):
        until(lambda: self.process.poll() is not None, self.said)
        assert self.process.returncode == status, self.said()

    def rows(self, name):
        return list(read_star(self.folder / name).values())[-1]

    def corrections(self):
        """The names of the movies, once for each time that one was corrected."""
        records = sorted(self.folder.glob("session/movies/*/record.json"))
        return [movie["name"] for file in records for movie in json.loads(file.read_text())["movies"]]
