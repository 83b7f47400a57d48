"""What a case reports: figures beside their targets. A verdict is only ever computed from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Figure:
    """A measurement. Something that never happened took `math.inf`, and so misses any target."""

    value: float
    unit: str = ""
    at_most: float | None = None
    below: float | None = None

    @property
    def met(self) -> bool:
        value = round(self.value, 4)  # Differences of epoch seconds carry rounding noise.
        within = self.at_most is None or value <= self.at_most
        return within and (self.below is None or value < self.below)

    @property
    def excess(self) -> float:
        """How far over its target it is, as a share of the target."""
        limit = self.at_most or self.below
        return self.value / limit - 1 if limit else math.inf

    @property
    def target(self) -> str:
        if self.at_most is not None:
            return f"≤ {_text(self.at_most, self.unit)}"
        return "" if self.below is None else f"< {_text(self.below, self.unit)}"

    def __str__(self) -> str:
        return _text(self.value, self.unit)


Row = Mapping[str, Figure]
"""Figures by the heading of their column."""


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    """Names the block of docs/performance.md that holds it."""
    subject: str
    """The heading of the first column."""
    rows: dict[str, Row] = field(default_factory=dict)

    def misses(self) -> Iterator[str]:
        for label, row in self.rows.items():
            for heading, figure in row.items():
                if not figure.met:
                    yield f"{self.name}: {label}: {heading}: {figure}, target {figure.target}"

    def markdown(self) -> str:
        headings = list(dict.fromkeys(heading for row in self.rows.values() for heading in row))
        shared = {heading: self._shared_target(heading) for heading in headings}
        lines = [[self.subject, *(_beside(h, shared[h]) for h in headings), "Result"]]
        for label, row in self.rows.items():
            cells = (_cell(row[h], shared[h]) if h in row else "" for h in headings)
            lines.append([label, *cells, _verdict(row)])
        if not any(line[-1] for line in lines[1:]):
            lines = [line[:-1] for line in lines]
        return _aligned(lines)

    def _shared_target(self, heading: str) -> str:
        targets = {row[heading].target for row in self.rows.values() if heading in row}
        return targets.pop() if len(targets) == 1 else ""


def _text(value: float, unit: str) -> str:
    if math.isinf(value):
        return "never"
    if unit == "$":
        return f"${value:,.2f}"
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"
    return f"{number} {unit}".rstrip()


def _beside(text: str, target: str) -> str:
    return f"{text} ({target})" if target else text


def _cell(figure: Figure, shared_target: str) -> str:
    text = str(figure) if figure.met else f"**{figure}**"
    return text if shared_target else _beside(text, figure.target)


def _verdict(row: Row) -> str:
    if not any(figure.target for figure in row.values()):
        return ""
    if not (misses := [figure.excess for figure in row.values() if not figure.met]):
        return "met"
    if math.isinf(worst := max(misses)):
        return "**missed**"
    return "**<1% over**" if worst < 0.005 else f"**{worst:,.0%} over**"


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal as it does rendered."""
    first, *rest = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    rule = ["-" * first, *(":".rjust(width, "-") for width in rest)]
    return "\n".join(
        f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, rest, strict=False)])} |"
        for label, *cells in (lines[0], rule, *lines[1:])
    )
