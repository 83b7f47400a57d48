"""Who owns which target in one group. ELB keeps no such record, so this is the only one.

An entry is written before RegisterTargets and erased well after DeregisterTargets:

    CLAIMED -> REGISTERED -> RELEASING -> RELEASED -> DRAINING -> (erased)

so a crash, a lost reply or a lagging read at any point leaves the target known as ours.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tagbind.backoff import backoff
from tagbind.core.findings import Code, Finding
from tagbind.core.model import ABSENT, Health, Target
from tagbind.core.model.groups import Traffic
from tagbind.core.model.records import LinkKey
from tagbind.key import Key

# Longer than any pass can run or any read lags. Until then, a released target that shows up again
# is a late write of our own; afterwards it is somebody else's.
SETTLE = 60
# A target that nobody has taken away for this long starts again with no back-off.
FORGIVE = 1800
# A write is checked this soon, and tried again at doubling intervals up to the longest.
CONFIRM = 3
# A target that is taken away a second time is put back after this long, doubling up to the longest.
_PUT_BACK, _LONGEST_PUT_BACK = 120, 3600
# After this many registrations, a read that shows none of them cannot be merely lagging.
_PAST_ANY_LAG = 3


class Stage(StrEnum):
    CLAIMED = "claimed"  # About to be registered, or not yet seen by DescribeTargetHealth.
    REGISTERED = "registered"
    RELEASING = "releasing"  # About to be deregistered.
    RELEASED = "released"
    DRAINING = "draining"  # Seen to be on its way out, after SETTLE.


@dataclass(frozen=True, slots=True)
class Refusal:
    code: Code
    text: str
    # It says nothing about the target: the call was throttled, denied or lost, or was never made.
    inconclusive: bool = False
    invalid: bool = False  # ELB called the target itself invalid.


STILL_DRAINING = Refusal(Code.DRAINING, "an address cannot rejoin until it has drained")


@dataclass(frozen=True, slots=True)
class Entry:
    target: Target
    workload: Key
    name: str  # The workload's.
    member: str
    stage: Stage
    at: float  # When it was claimed or, on the way out, released.
    reason: str = ""
    attempts: int = 0
    retry_at: float = 0
    refusal: Refusal | None = None
    strikes: int = 0  # How often something else has removed it lately.
    failing_since: float = 0  # When it was first seen failing, for as long as it is.

    @property
    def wanted(self) -> bool:
        """Whether tagbind means it to be registered."""
        return self.stage in (Stage.CLAIMED, Stage.REGISTERED)

    @property
    def deregistered(self) -> bool:
        return self.stage in (Stage.RELEASED, Stage.DRAINING)


@dataclass(frozen=True, slots=True)
class Hold:
    """A removal that waits. An approval ends the holds whose `since` is not after it."""

    workload: str  # Its name.
    targets: tuple[Target, ...]
    since: float
    why: str
    fix: str
    until: float | None = None  # None: for as long as its reason lasts.
    polled: bool = False  # Whether only a new read of health can end it.
    routine: bool = False  # An ordinary change can take this long, so it raises no alarm.
    # For one that rests on the group's traffic: when CloudWatch must next be asked.
    traffic_due: float | None = None


@dataclass(frozen=True, slots=True)
class WarmUp:
    """How far a group's newer targets are through its slow start, which ELB does not report."""

    slow_start: int = 0
    # When each was first seen healthy, by `str(target)`. 0: it has not been yet.
    healthy_since: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Swap:
    """A claimant's attempts to take the one place of an `alb` or `lambda` group."""

    claimant: Target
    tries: int = 0  # How often the incumbent has been removed to make room for it.
    at: float = 0  # When that was last done.
    vacant: bool = False  # The place has been cleared, and ELB's answer is awaited.
    objection: Refusal | None = None  # Why ELB refused it although the place was free.


@dataclass(frozen=True, slots=True)
class PolicyEdits:
    """What the group's tags cannot tell by themselves: how and when they changed."""

    floor: int = 0  # The one in force, which outlasts its tag by the grace.
    floor_deleted: float = 0
    closed: float = 0  # When `accept` became `none`, for as long as it is.


@dataclass(frozen=True, slots=True)
class Ledger:
    entries: tuple[Entry, ...] = ()
    links: tuple[LinkKey, ...] = ()  # Those in force: live, or lost and held.
    # Digests of what the last plan rested on: each workload's record, and the group's policy.
    seen: Mapping[Key, str] = field(default_factory=dict)
    seen_policy: str = ""
    approved: float = 0
    held_since: float | None = None
    findings: tuple[Finding, ...] = ()
    # Functions that may carry our invoke permission. Like an entry, written ahead of the call.
    grants: tuple[str, ...] = ()
    edits: PolicyEdits = PolicyEdits()
    # These three are kept only while there is a hold.
    traffic: Traffic | None = None
    warm_up: WarmUp | None = None
    swap: Swap | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """A line of history."""

    at: float
    action: str  # registered, deregistered or adopted; for a rollout, such as held or rolled back
    target: str
    workload: str
    member: str
    reason: str


def change(entry: Entry, action: str) -> Change:
    return Change(entry.at, action, str(entry.target), entry.name, entry.member, entry.reason)


def review(
    entries: Iterable[Entry], health: Mapping[Target, Health], now: float, lingers: float
) -> tuple[dict[Target, Entry], list[Change]]:
    """Brings the entries up to date with what ELB shows, which alone counts as success.

    The load balancer goes on sending to a target for `lingers` seconds after its deregistration.
    """
    reviewed, changes = {}, []
    for entry in entries:
        seen = health.get(entry.target, ABSENT)
        after = _reviewed(entry, seen, now, lingers)
        if after is None:
            continue
        failing = after.stage == Stage.REGISTERED and seen.failing
        if failing != bool(after.failing_since):
            after = replace(after, failing_since=now if failing else 0)
        reviewed[entry.target] = after
        if (entry.stage, after.stage) == (Stage.CLAIMED, Stage.REGISTERED):
            changes.append(change(after, "registered"))
        elif (entry.stage, after.stage) == (Stage.RELEASING, Stage.RELEASED):
            changes.append(change(after, "deregistered"))
    return reviewed, changes


def _reviewed(entry: Entry, health: Health, now: float, lingers: float) -> Entry | None:
    # An NLB may still send to a target that ELB no longer lists. If its member is told to stop
    # meanwhile, only this entry tells the hook or the rollout to wait.
    drains = health.state == "draining" or (not health.registered and now < entry.at + lingers)
    match entry.stage:
        case Stage.CLAIMED if health.registered:
            return settled(entry, Stage.REGISTERED, entry.at)
        case Stage.CLAIMED if entry.attempts and not entry.refusal and now >= entry.retry_at:
            # ELB accepted the call, so a target that shows as draining was removed again by
            # another tool. But an instance can rejoin while it drains, and a lagging read may
            # still show that earlier drain.
            may_lag = not entry.target.is_address and entry.attempts < _PAST_ANY_LAG
            if health.state == "draining" and not may_lag:
                return _removed_externally(entry, now)
            if health.state != "draining" and entry.attempts > 1:
                refusal = Refusal(Code.REJECTED, "ELB accepts it, but shows it as not registered")
                return replace(entry, refusal=refusal)
        case Stage.REGISTERED if not health.registered:
            return _removed_externally(entry, now)
        case Stage.REGISTERED if entry.strikes and now > entry.at + FORGIVE:
            return replace(entry, strikes=0)
        case Stage.RELEASING if entry.attempts and not health.registered:
            return settled(entry, Stage.RELEASED, now)
        case Stage.RELEASED if now >= entry.at + SETTLE:
            if health.registered:
                return settled(entry, Stage.RELEASING, now)
            return replace(entry, stage=Stage.DRAINING) if drains else None
        case Stage.DRAINING if not drains:
            return None
    return entry


def _removed_externally(entry: Entry, now: float) -> Entry:
    """Put back at once the first time; then after 2, 4, 8 minutes, up to an hour."""
    due = now + (backoff(entry.strikes, _PUT_BACK, _LONGEST_PUT_BACK) if entry.strikes else 0)
    entry = settled(entry, Stage.CLAIMED, due)
    return replace(
        entry, reason="something else removed it", retry_at=due, strikes=entry.strikes + 1
    )


def settled(entry: Entry, stage: Stage, at: float) -> Entry:
    return replace(entry, stage=stage, at=at, attempts=0, retry_at=0, refusal=None)


def attempted(entry: Entry, now: float) -> Entry:
    wait = backoff(entry.attempts + 1, CONFIRM)
    return replace(entry, attempts=entry.attempts + 1, retry_at=now + wait)
