"""When a group next needs a pass. ELB sends no event about its targets, so some things are polled.

Whatever is not asked for here is left to the audit, which visits every group.
"""

from collections.abc import Collection, Iterator, Sequence

from tagbind.backoff import LONGEST_RETRY
from tagbind.core.model import Target
from tagbind.core.model.ledger import SETTLE, Entry, Hold, Ledger, Stage
from tagbind.core.model.records import GRACE
from tagbind.core.plan.diagnosis import UNHEALTHY_FOR

# Removals that were made within this many seconds of the first are confirmed by one pass.
_BURST = 15
# A hold is polled at this share of the time since anything in its group changed, within bounds.
_POLL_SHARE, _SHORTEST_POLL, _LONGEST_POLL = 1 / 20, 4, 20
# Each wave of a rollout waits for the poll that finds its successors ready.
_LONGEST_ROUTINE_POLL = 8
# Some holds last for months. After this long with no change, the audit's visits are enough.
_POLL_FOR = 3600


def for_entries(
    entries: Sequence[Entry], left_to_drain: Collection[Target], lingers: int, now: float
) -> Iterator[float]:
    for entry in entries:
        if entry.stage in (Stage.CLAIMED, Stage.RELEASING):
            polled = entry.target in left_to_drain
            yield now + LONGEST_RETRY if polled else entry.retry_at
    if released := [entry.at for entry in entries if entry.stage == Stage.RELEASED]:
        yield min(max(released), min(released) + _BURST) + SETTLE
    draining = [entry.at for entry in entries if entry.stage == Stage.DRAINING]
    if draining and max(draining) + lingers > now:
        yield max(draining) + lingers
    for entry in entries:
        if entry.wanted and entry.failing_since and now < entry.failing_since + UNHEALTHY_FOR:
            yield entry.failing_since + UNHEALTHY_FOR


def for_holds(holds: Sequence[Hold], ledger: Ledger, now: float) -> Iterator[float]:
    if ledger.edits.floor_deleted:
        yield ledger.edits.floor_deleted + GRACE
    for hold in holds:
        if hold.until is not None:
            yield hold.until
        if hold.traffic_due is not None:
            # If an answer is due already, it has been asked for and brings a pass when it comes.
            yield hold.traffic_due if hold.traffic_due > now else now + LONGEST_RETRY
    if polled := [hold.since for hold in holds if hold.polled]:
        age = now - max([*polled, *(entry.at for entry in ledger.entries)])
        if age < _POLL_FOR:
            routine = any(hold.polled and hold.routine for hold in holds)
            longest = _LONGEST_ROUTINE_POLL if routine else _LONGEST_POLL
            yield now + min(max(age * _POLL_SHARE, _SHORTEST_POLL), longest)
    if warm_up := ledger.warm_up:
        ends = (at + warm_up.slow_start for at in warm_up.healthy_since.values())
        yield from (end for end in ends if end > now)
