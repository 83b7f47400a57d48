"""The reads that a job owes: those just asked for, and those that it put off until later."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from tagbind.backoff import backoff
from tagbind.controllers.context import Context, Result
from tagbind.core.findings import Finding
from tagbind.core.model.requests import RefreshRequest
from tagbind.key import Key
from tagbind.store import codec
from tagbind.workqueue.jobs import CLOCK_SKEW
from tagbind.workqueue.priority import Priority

# An event can outrun the read that it prompts. If that read shows nothing new, it is repeated after
# each of these delays, as a consistency recheck.
RECHECKS = (2, 8)
# Retries beyond this many are dropped, and the sweep finds them again.
_MOST_RETRIES = 1000
_MOST_FINDINGS = 20
# Something with no record is given up after this many failed reads. The sweep finds it if tagged.
_PATIENCE = 25
# A new request restarts that patience, but keeps the back-off at its longest.
_FAILURES_AT_LONGEST = 5


@dataclass(frozen=True, slots=True)
class Retry:
    key: Key
    due: float
    requests: tuple[RefreshRequest, ...]
    failures: int = 0
    finding: Finding | None = None
    absent: bool = False  # The last read said that it does not exist.


@dataclass(frozen=True, slots=True)
class RetryState:
    entries: tuple[Retry, ...] = ()


codec.declare(Retry, "key due requests failures finding absent")
codec.declare(RetryState, "entries")


class RetrySchedule:
    def __init__(self, ctx: Context) -> None:
        self._now = ctx.started
        self._later = {retry.key: retry for retry in ctx.memo(RetryState).entries}
        self._due: dict[Key, Retry] = {}
        self.requests: dict[Key, list[RefreshRequest]] = defaultdict(list)
        for request in ctx.requests(RefreshRequest):
            self.requests[request.key].append(request)
        for key, retry in list(self._later.items()):
            if key in self.requests:
                retry = replace(retry, failures=min(retry.failures, _FAILURES_AT_LONGEST))
            elif retry.due >= self._now + CLOCK_SKEW:
                continue
            # Oldest first, because a later request can supersede an earlier one.
            self.requests[key] = [*self._later.pop(key).requests, *self.requests[key]]
            self._due[key] = retry

    def has_failed(self, key: Key) -> bool:
        return key in self._due and self._due[key].finding is not None

    def was_absent(self, key: Key) -> bool:
        return key in self._due and self._due[key].absent

    def cause(self, key: Key) -> RefreshRequest:
        """One request that stands for all those about this key."""
        requests = self.requests[key]
        at = min((request.at for request in requests if request.at), default=0)
        return RefreshRequest(key, at, swept=not at and any(each.swept for each in requests))

    def again(self, key: Key, seconds: float, member: str = "") -> None:
        due = self._now + seconds
        self._put(
            Retry(key, due, (RefreshRequest(key, due, member=member, rechecks=len(RECHECKS)),))
        )

    def recheck(self, key: Key) -> None:
        """Repeats the read for each member that an event named without saying what happened."""
        events = (each for each in self.requests[key] if each.at and each.sure and not each.note)
        owed = {(e.member, e.forward): e for e in events if e.rechecks < len(RECHECKS)}.values()
        if owed:
            due = self._now + min(RECHECKS[request.rechecks] for request in owed)
            self._put(Retry(key, due, tuple(replace(e, rechecks=e.rechecks + 1) for e in owed)))

    def carry_over(self, key: Key) -> None:
        """The pass ran out of time before it got to this one."""
        retry = self._due.get(key, Retry(key, 0, ()))
        self._later[key] = replace(retry, due=self._now, requests=tuple(self.requests[key]))

    def retry(self, key: Key, finding: Finding | None, *, known: bool = True) -> None:
        """After a read that failed or, with no finding, one that did not find it."""
        failures = (self._due[key].failures if key in self._due else 0) + 1
        if known or failures <= _PATIENCE:
            requests = _condensed(self.cause(key), self.requests[key])
            due = self._now + backoff(failures)
            self._later[key] = Retry(key, due, requests, failures, finding, absent=not finding)

    def result(self, debounce: float) -> Result:
        entries = sorted(self._later.values(), key=lambda retry: retry.due)[:_MOST_RETRIES]
        findings = [retry.finding for retry in entries if retry.finding]
        return Result(
            memo=RetryState(tuple(entries)),
            requeue_at=entries[0].due if entries else None,
            priority=Priority.NORMAL,
            findings=tuple(findings[:_MOST_FINDINGS]),
            unfinished=bool(findings),
            debounce=debounce,
        )

    def _put(self, retry: Retry) -> None:
        # A retry carries what the events knew, so it is never replaced.
        other = self._later.get(retry.key)
        if other is None or (retry.due < other.due and not other.failures):
            self._later[retry.key] = retry


def _condensed(
    cause: RefreshRequest, requests: Iterable[RefreshRequest]
) -> tuple[RefreshRequest, ...]:
    """What only the events knew, once for each member, however long the failure lasts."""
    noted = sorted(requests, key=lambda each: (each.note.version if each.note else -1, each.at))
    kept = {request.member: request for request in noted if request.note or request.forward}
    return (cause, *list(kept.values())[-_MOST_RETRIES:])
