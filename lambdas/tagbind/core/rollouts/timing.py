"""When a rollout looks again. Neither ELB nor ECS announces what it waits for, so it polls."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tagbind.core.rollouts import protection, waves
from tagbind.core.rollouts.health import GroupHealth, Status
from tagbind.core.rollouts.service import Service
from tagbind.core.rollouts.state import NOTICE_SECONDS, Rollout

POLL = 4  # While old tasks wait for new ones to turn healthy.
_WATCH = 10  # While it waits for ECS, or for a drain.
_STUCK = 30  # Once nothing has moved for as long as a deployment gets.
_ALL_GROUPS = 30  # Between reads of every group, while one holds the rollout up.
_NOTICES = 60  # While only a finding is left, which goes if the service is no longer bound.

# New tasks that take longer than this to turn healthy probably never will, so polling slows down.
_HOPEFUL = 330
# A record that does not show an announced deployment by this time may never show it.
ANNOUNCEMENT_SECONDS = 30
# The last moment to roll back, before protection that ECS would not renew runs out.
_LAST_CALL = 60


def after_look(
    state: Rollout, service: Service, groups: Sequence[GroupHealth], now: float
) -> Rollout:
    """The state with each group's progress, and with the time if that shows any movement."""
    moved = any(
        each.group.arn not in state.groups
        or each.progress.most_healthy > state.groups[each.group.arn].most_healthy
        or each.progress.failing_since > state.groups[each.group.arn].failing_since
        or each.having(Status.SLOW_START) & service.new
        for each in groups
    )
    return replace(
        state,
        groups={each.group.arn: each.progress for each in groups},
        looked_at=now,
        moved_at=now if moved else state.moved_at,
    )


def bottleneck(state: Rollout, service: Service, now: float) -> str | None:
    """The one group that is worth polling, because no task can retire until it has changed.

    A dozen reads every few seconds would use up the ELB rate that the deregistrations need.
    """
    if len(state.groups) < 2 or state.groups.keys() != {group.arn for group in service.groups}:
        return None
    failing = [each.failing_since for each in state.groups.values() if each.failing_since]
    is_overdue = now >= min(failing, default=now) + service.patience
    if state.failure or is_overdue or now >= state.looked_at + _ALL_GROUPS:
        return None
    slowest = min(state.groups, key=lambda arn: state.groups[arn].ready)
    all_ready = state.groups[slowest].ready >= service.desired
    return None if all_ready and waves.can_retire(state, service, now) else slowest


def behind_groups(since: float, now: float) -> float:
    """When to see whether the groups' own controllers have acted. In a burst they take minutes."""
    return now + min(max((now - since) / 2, POLL), _STUCK)


def renewal(state: Rollout, now: float) -> float:
    """When the next protection will need renewing."""
    due = (each.expires - protection.RENEW_BEFORE + 1 for each in state.protections.values())
    return min((at for at in due if at > now), default=math.inf)


def read_is_due(state: Rollout, service: Service, now: float) -> bool:
    """Whether to read the service for what has no event: a stage, a check, a want of room."""
    if state.announced:
        # Not in the pass that protects, so that a burst of deployments is all protected first.
        return now >= max(state.announced + 1, state.read_at + POLL)
    short = bool(state.protections) and len(service.new) < service.desired
    if not (service.deploying and (service.awaits_shift or service.unproven or short)):
        return False
    return now >= max(state.read_at, state.started) + (POLL if service.unproven else _WATCH) - 1


def is_lapsing(state: Rollout, now: float) -> bool:
    return any(0 < each.expires < now + _LAST_CALL for each in state.protections.values())


def next_look(state: Rollout, service: Service, now: float) -> float | None:
    looks = [min(notice.at + NOTICE_SECONDS, now + _NOTICES) for notice in state.notices]
    if state.announced:
        looks.append(now + (POLL if state.read_at > state.announced else 1))
    if state.protections or service.awaits_shift:
        waiting = bool(service.new) and waves.can_retire(state, service, now)
        waiting = waiting and now < state.moved_at + _HOPEFUL
        stuck = now > state.moved_at + service.patience + _STUCK
        if waiting and not state.groups:
            looks.append(behind_groups(state.started, now))
        else:
            looks.append(now + (_STUCK if stuck else POLL if waiting else _WATCH))
    deadlines = (each.failing_since + service.patience for each in state.groups.values())
    looks += [at for at in deadlines if at > now and state.protections]
    if service.marked != set(state.retired) & (service.old | service.new):
        looks.append(now + POLL)
    if protection.to_protect(state, service, max(now, state.ask_again_at)):
        looks.append(max(now + 0.1, state.ask_again_at))
    if protection.to_release(state, service, make_room=False):
        looks.append(now + POLL)
    return min(looks, default=None)
