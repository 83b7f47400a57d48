"""One line of the checklist."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from tagbind.core.findings import Finding
from tagbind.core.problems import is_problem


class Mark(StrEnum):
    OK = "ok"
    WAITING = "waiting"  # Not there yet, and nothing is wrong.
    FAILED = "failed"
    NOTE = "note"  # Beside the checklist: it stops nothing.


@dataclass(frozen=True, slots=True)
class Step:
    mark: Mark
    check: str
    text: str
    fix: str = ""
    finding: Finding | None = None

    @classmethod
    def of(cls, check: str, finding: Finding, mark: Mark | None = None) -> Step:
        mark = mark or (Mark.FAILED if is_problem(finding) else Mark.WAITING)
        return cls(mark, check, finding.message, finding.fix, finding)


def until_failure(steps: Iterable[Step]) -> Iterator[Step]:
    """Stops at the first check that fails, with all that this check found."""
    failed = None
    for step in steps:
        if failed and step.check != failed:
            return
        if step.mark is Mark.FAILED:
            failed = step.check
        yield step
