"""What a case measured, and the table that shows it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Row:
    """One measurement of Frazil, beside RELION's and the floor that it must meet, where those exist."""

    name: str
    unit: str
    frazil: float
    relion: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    digits: int = 2
    note: str = ""
    lower_bound: bool = False  # Frazil's figure is only known to be more than this

    @property
    def missed(self) -> bool:
        # Written so that NaN misses.
        low = self.at_least is not None and not self.frazil >= self.at_least
        high = self.at_most is not None and not self.frazil <= self.at_most
        return low or high

    def named(self, prefix: str) -> "Row":
        return replace(self, name=f"{prefix}: {self.name}")

    def line(self) -> str:
        floor = ""
        for sign, limit in (("≥", self.at_least), ("≤", self.at_most)):
            if limit is not None:
                floor = f"{sign} {self._text(limit)}"
        verdict = "" if not floor else "MISSED" if self.missed else "met"
        ours = ("> " if self.lower_bound else "") + self._text(self.frazil)
        line = _columns(f"  {self.name}", ours, self._text(self.relion), floor, verdict)
        return f"{line}\n    {self.note}" if self.note else line

    def _text(self, value: float | None) -> str:
        return "" if value is None else f"{value:.{self.digits}f} {self.unit}".strip()


def heading(title: str) -> str:
    return f"{title}\n{_columns('', 'Frazil', 'RELION', 'Floor', '')}"


def _columns(name: str, frazil: str, relion: str, floor: str, verdict: str) -> str:
    return f"{name:<46}{frazil:>12}{relion:>12}{floor:>14}  {verdict}".rstrip()
