"""Which tasks to protect, for how long, and whose protection a task has."""

import math

from tagbind.core.rollouts.service import Service
from tagbind.core.rollouts.state import Protection, Rollout

# Protection is renewed once it has less than this left. The margin beyond the deadline is a little
# longer, so that a release that fails outright is rolled back under its first protection: ECS may
# refuse a second.
RENEW_BEFORE = 150
MARGIN = 180
LONGEST_MINUTES = 2880  # ECS's limit.

# How far ECS's clock may be from ours, and how long after its claim a call may have reached ECS.
_SKEW, _CALL_WITHIN = 2, 40
_READS_LAG = 30


def minutes(service: Service) -> int:
    """The longest that a paused or dead tagbind can delay one of the service's deployments."""
    return min(math.ceil((service.patience + MARGIN) / 60), LONGEST_MINUTES)


def wanted(state: Rollout, service: Service) -> set[str]:
    """The serving tasks that ECS is about to replace. After a failure, that is the new ones too."""
    if not service.holds or not (service.deploying or state.announced):
        return set()
    tasks = service.old | service.new if state.announced or state.failure else service.old
    return set(tasks).difference(state.retired, state.foreign)


def _successors(state: Rollout, service: Service) -> set[str]:
    """The new tasks that may have the protection which old ones no longer use. See `waves`."""
    old = service.old.intersection(state.protections)
    if not (service.holds and old):
        return set()
    room = service.desired - len(old.union(wanted(state, service), state.foreign))
    ready = service.new.intersection(state.successors).difference(state.retired, state.foreign)
    return set(
        sorted(ready, key=lambda task: (task not in state.protections, task))[: max(room, 0)]
    )


def to_release(state: Rollout, service: Service, *, make_room: bool) -> list[str]:
    """The protected tasks that neither serve nor drain.

    ECS protects no more tasks than the service desires. When a deployment starts while another's
    tasks still drain, `make_room` gives their places to tasks that serve. One that the record has
    yet to mark is still in its groups, and keeps its place.
    """
    serving = wanted(state, service)
    running = service.old | service.new if service.holds else frozenset()
    draining = [task for task in state.retired if task in state.protections and task in running]
    if make_room and not serving <= state.protections.keys():
        unmarked = [task for task in draining if task not in service.marked]
        room = max(service.desired - len(serving) - len(unmarked), 0)
        draining = unmarked + [task for task in draining if task in service.marked][:room]
    return sorted(state.protections.keys() - serving - _successors(state, service) - set(draining))


def to_protect(state: Rollout, service: Service, now: float) -> list[str]:
    """The tasks to ask ECS about now: to renew their protection, or to set it."""
    if now < state.ask_again_at:
        return []
    due = {task for task, each in state.protections.items() if each.expires < now + RENEW_BEFORE}
    due = due.difference(to_release(state, service, make_room=False)) if due else due
    serving = wanted(state, service)
    tasks = (*sorted(serving), *sorted(_successors(state, service) - serving))
    unprotected = [task for task in tasks if task not in state.protections]
    return sorted(due) + unprotected[: free_places(state, service)]


def free_places(state: Rollout, service: Service) -> int:
    """How many more tasks ECS will protect."""
    return max(service.desired - len(state.protections) - len(state.foreign), 0)


def stopped_unheld(last: Rollout, state: Rollout, service: Service) -> set[str]:
    """The old tasks that ECS has told to stop before they were held."""
    # One that exits quickly may never show as stopping, but an unconfirmed claim remembers it.
    claimed = {task for task, each in last.protections.items() if not each.expires}
    claimed.difference_update(last.successors)
    stopped = claimed - service.old - service.new if last.deployment else set()
    if service.deploying:
        stopped |= service.stopping.difference(state.retired, state.foreign, state.was_held)
    return stopped if service.holds else set()


def is_foreign(ours: Protection | None, shown: float, now: float) -> bool:
    """Whether somebody else has set or cleared a task's protection. `shown` is 0 for none."""
    if ours is None:
        return bool(shown)
    if not shown:
        return ours.at + _READS_LAG < now < ours.expires - _SKEW
    asked = any(expiry - _SKEW <= shown <= expiry + _CALL_WITHIN for expiry in ours.asked)
    return not asked and abs(shown - ours.expires) > _SKEW


def needs_release(ours: Protection, shown: float, now: float) -> bool:
    """One that shows no protection may still have it, if the read lags behind our own write."""
    return not is_foreign(ours, shown, now) if shown else now < ours.at + _READS_LAG


def claim(ours: Protection | None, expiry: float, now: float) -> Protection:
    """What to store before the call, so that a crash leaves the protection known as tagbind's."""
    ours = ours or Protection()
    return Protection(ours.expires, round(now), (*ours.asked[-2:], round(expiry)))


def confirm(ours: Protection, expiry: float, now: float) -> Protection:
    return Protection(round(expiry), round(now), (ours.expires,) if ours.expires else ())
