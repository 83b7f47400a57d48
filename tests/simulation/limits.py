"""The times that the manual promises, in seconds."""

from tests.simulation.timeline import GRACE

TAG_CHANGE, DRIFT, RETRY, LAST_HEALTHY = 120, 300, 60, 300
LONGEST_DELAY = 60
PROMPTLY = DRIFT + RETRY
CAREFULLY = TAG_CHANGE + GRACE + LONGEST_DELAY + LAST_HEALTHY + RETRY
"""And the time that a successor takes to warm up."""


def warm_up(estate):
    return max((group.warm_up for group in estate.groups), default=0)


def drain(estate):
    return max((group.drain for group in estate.groups if not group.holds_one), default=0)
