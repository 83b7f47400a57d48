"""Which tasks retire next. One choice serves all groups, because ECS stops a whole task.

ECS counts a draining task as one that serves, and protects no more tasks than the service desires.
So if every old task drained at once, a rollback or a second deployment would make ECS stop all the
new ones, and leave only addresses that cannot rejoin until they have drained. Where that could
last, half of the tasks drain at a time, and the rest of the protection keeps tasks that serve.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tagbind.core.rollouts.health import GroupHealth, Status
from tagbind.core.rollouts.protection import RENEW_BEFORE
from tagbind.core.rollouts.service import Service
from tagbind.core.rollouts.state import Rollout

# In a group that is at its quota, this share of the tasks goes ahead of its successors.
_MAKES_WAY = 0.1
# A drain this short is over before ECS could have started a task, or ELB have checked one.
SHORT_DRAIN = 30
# Tasks that turn healthy no more than this many seconds apart do so together.
_TOGETHER = 10
# An old task that fails its checks, or that ELB refuses, still waits for a successor until nothing
# has moved for this many seconds. Otherwise a blip would let a bad release through.
_MAY_RECOVER = 300


@dataclass(slots=True)
class _Capacity:
    """What one group asks of the old tasks."""

    relies_on: set[str]
    healthy: set[str]
    old_needed: int

    def spares(self, task: str, old_left: int) -> bool:
        is_last = self.healthy == {task} and self.old_needed > 0
        return task not in self.relies_on or (old_left > self.old_needed and not is_last)


def floor(service: Service) -> int:
    """How many tasks must serve: all, unless old ones have to stop before new ones can start."""
    room_for_old = service.deployment.most - service.desired
    return min(service.desired, max(service.deployment.fewest, room_for_old))


def room_to_drain(state: Rollout, service: Service, now: float) -> float:
    """How many more tasks may start to drain now."""
    # Protection that ECS will not renew leaves no time for another drain to end first.
    is_lapsing = any(0 < state.protections[t].expires < now + RENEW_BEFORE for t in state.waiting)
    if is_lapsing or not _goes_in_halves(state, service):
        return math.inf
    held = state.held(now)
    return max(service.desired, len(held)) - service.desired // 2 - len(held & {*state.retired})


def can_retire(state: Rollout, service: Service, now: float) -> bool:
    """Whether some task waits for its successor, and not merely for a drain to end."""
    return bool(state.waiting) and room_to_drain(state, service, now) > 0


def _goes_in_halves(state: Rollout, service: Service) -> bool:
    addresses = {group.arn for group in service.groups if group.type == "ip"}
    return service.desired > 1 and any(
        arn in addresses and each.in_use and each.attributes.delay > SHORT_DRAIN
        for arn, each in state.groups.items()
    )


def retire(state: Rollout, service: Service, groups: Sequence[GroupHealth], now: float) -> Rollout:
    """Retires the held tasks that every group can spare. With no groups, it is enough to run."""
    old, held = service.old.difference(state.retired), state.held(now)
    # ECS may stop a task that is not held at any moment, so it stands in for nothing. But where it
    # takes up the room for a new one, waiting for one more successor would be waiting for ever.
    has_room = service.deployment.most >= 2 * service.desired
    if has_room and _more_are_coming(state, service, groups, now):
        return state
    left = len(old & held if has_room else old)
    needed = floor(service) - len(service.new - service.unproven)
    capacities = [_capacity(group, state, service, now) for group in groups]
    room = room_to_drain(state, service, now)

    retiring: list[str] = []
    for task in sorted(old & held, key=lambda t: (sum(t in c.healthy for c in capacities), t)):
        if len(retiring) < room and left > needed and all(c.spares(task, left) for c in capacities):
            retiring.append(task)
            left -= 1
            for capacity in capacities:
                capacity.healthy.discard(task)
    if not retiring:
        return state
    state = replace(state, retired=(*state.retired, *retiring), moved_at=now)
    if _goes_in_halves(state, service):
        ready = service.new.intersection(*(group.ready(service) for group in groups))
        state = replace(state, successors=tuple(sorted(ready.union(state.successors))))
    return state


def _more_are_coming(
    state: Rollout, service: Service, groups: Sequence[GroupHealth], now: float
) -> bool:
    """Each retirement costs calls in every group, so tasks that turn ready together share one."""
    return now < state.moved_at + _TOGETHER and any(
        each.ready(service) and each.having(Status.INITIAL) & service.new for each in groups
    )


def _capacity(group: GroupHealth, state: Rollout, service: Service, now: float) -> _Capacity:
    # The group's own floor counts too, as far as it leaves ECS room for one new task.
    own_floor = min(group.group.policy.floor, service.desired, service.deployment.most - 1)
    least = max(floor(service), own_floor)
    if group.full:
        least = max(least - max(int(service.desired * _MAKES_WAY), 1), min(least, 1))
    # A recalled task is relied on before it has even been registered again.
    relies_on = {*group.tasks, *state.recalled} - group.having(Status.UNUSED)
    if now >= state.moved_at + _MAY_RECOVER:
        refused = group.having(Status.UNREGISTERED).difference(state.recalled)
        relies_on -= group.having(Status.FAILING) | refused
    healthy = group.healthy.difference(state.retired)
    ready = len(group.ready(service))
    # Tasks in unused zones count as ready, but must not take the place of the last that serves.
    if least and healthy and not healthy & service.new:
        ready = min(ready, least - 1)
    return _Capacity(relies_on, healthy, least - ready)


def recall(state: Rollout, service: Service, groups: Sequence[GroupHealth]) -> Rollout:
    """Brings retired tasks back, once, if all their successors have failed in some group."""
    # Where the old tasks fail too, the cause is not the release.
    suspects = [each for each in groups if not each.having(Status.FAILING) & service.old]
    if not any(each.progress.most_healthy and not each.progress.healthy for each in suspects):
        return state
    back = service.old.intersection(state.retired).difference(state.recalled)
    return replace(
        state,
        retired=tuple(task for task in state.retired if task not in back),
        recalled=(*state.recalled, *sorted(back)),
    )


def withdraw(state: Rollout, service: Service, groups: Sequence[GroupHealth]) -> Rollout:
    """Retires the new tasks that a rollback will stop at once: those beyond the desired count.

    They cannot be held, because the old tasks use up the protection that ECS allows. Yet they may
    be serving in other groups than the one that they fail in, and then they have to drain first.
    """
    healthy = [group.healthy for group in groups]
    new = service.new.difference(state.retired)
    surplus = len(new) + len(service.old.difference(state.retired)) - service.desired
    worst_first = sorted(new, key=lambda task: (sum(task in each for each in healthy), task))
    retiring = worst_first[: max(surplus, 0)]
    return replace(
        state,
        retired=(*state.retired, *retiring),
        must_drain=state.must_drain or any(not each.isdisjoint(retiring) for each in healthy),
    )


def reprieve(state: Rollout, service: Service) -> Rollout:
    """Undoes `withdraw`, for a failed deployment that somebody has approved."""
    retired = tuple(task for task in state.retired if task not in service.new)
    return replace(state, failure="", must_drain=False, retired=retired)
