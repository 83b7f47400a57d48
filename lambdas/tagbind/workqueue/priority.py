"""The order in which work gets workers and calls when there are too few of either."""

from enum import IntEnum


class Priority(IntEnum):
    """Lower goes first.

    When one change asks for many jobs, all but the first few get the bulk class, so that they do
    not hold up other changes.
    """

    URGENT = 0
    URGENT_BULK = 1
    NORMAL = 2
    NORMAL_BULK = 3
    ROUTINE = 4

    @property
    def is_urgent(self) -> bool:
        return self <= Priority.URGENT_BULK

    @property
    def bulk(self) -> Priority:
        return Priority.URGENT_BULK if self.is_urgent else max(self, Priority.NORMAL_BULK)
