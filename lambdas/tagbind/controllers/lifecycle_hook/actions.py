"""Renews the lifecycle action of each waiting instance, and completes it after the drain."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tagbind.aws import errors
from tagbind.controllers.context import Context
from tagbind.controllers.drains import POLL, Drains
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Member
from tagbind.sources.autoscaling.hooks import Hook, Hooks

# Auto Scaling takes one instance a call. The rest of a large scale-in waits for the next pass.
_MOST_CALLS, _MOST_SECONDS = 100, 12
_NEXT_PASS = 1
# What one call is assumed to take, in planning for a long line of them. Starting early is cheap.
_SLOW_CALL = 1
# How long past its drain time an instance is held when ELB fails to deregister or to list it.
_PATIENCE = 300
# Allows for an action that began before it was seen, and for the time that a deregistration takes.
_CAP_MARGIN = 120


@dataclass(frozen=True, slots=True)
class Wait:
    """One instance's lifecycle action."""

    since: float  # `Member.since`, which tells this action from an earlier one.
    beat_at: float  # When its next heartbeat is due. The earliest belongs to the first to expire.
    over: bool = False
    renewed: bool = False
    quiet_at: float = 0  # See `Drains.quiet_at`.


class Actions:
    """One pass over the actions of one hook."""

    def __init__(self, ctx: Context, hooks: Hooks, hook: Hook, drains: Drains) -> None:
        self.failures: list[Finding] = []
        # Instances that got a heartbeat and are still serving, and those that must now stop.
        self.kept: list[str] = []
        self.out_of_time: list[str] = []
        self._ctx, self._hooks, self._hook, self._drains = ctx, hooks, hook, drains
        self._calls = 0

    def serve(
        self, waiting: Mapping[str, Member], last: Mapping[str, Wait]
    ) -> tuple[dict[str, Wait], float | None]:
        """Each instance's wait after this pass, and when the next pass is due, if one is."""
        waits = {id: self._resume(member, last.get(id)) for id, member in waiting.items()}
        # The first to expire goes first: a pass may run out of time before it has served them all.
        line = sorted((id for id in waits if not waits[id].over), key=lambda id: waits[id].beat_at)
        # Instances that left together expire together, so a long line must start moving early.
        # After one round, their heartbeats are as far apart as the calls were.
        head_start = len(line) * _SLOW_CALL
        due_times = []
        for id in line:
            waits[id], due = self._serve(id, waits[id], 0 if waits[id].renewed else head_start)
            if not waits[id].over:
                due_times.append(due)
        return waits, max(min(due_times), time.time() + _NEXT_PASS) if due_times else None

    def _resume(self, member: Member, wait: Wait | None) -> Wait:
        if wait is None or wait.since != member.since:
            # If its event was lost, it had been waiting for up to a sweep before it was seen.
            left = max(self._hook.timeout - self._ctx.app.settings.sweep_seconds, 0)
            wait = Wait(member.since, member.since + left / 2)
        return replace(wait, quiet_at=self._drains.quiet_at(member.id, wait.quiet_at))

    def _serve(self, id: str, wait: Wait, head_start: float) -> tuple[Wait, float]:
        now = time.time()
        spent = self._calls >= _MOST_CALLS or now > self._ctx.started + _MOST_SECONDS
        if spent or not self._ctx.has_time():
            return wait, now
        look = self._next_look(id, wait, now)
        if look is not None and now < wait.beat_at - head_start:
            return wait, min(look, wait.beat_at - head_start)
        self._ctx.check()
        self._calls += 1
        try:
            if look is None:
                self._hooks.complete(id)
            if look is None or not self._hooks.heartbeat(id):
                return replace(wait, over=True), now
        except errors.FAILURES as error:
            # It goes to the back of the line, so that it cannot starve the others.
            self.failures.append(self._refused(id, error))
            return replace(wait, beat_at=now + POLL, renewed=True), now + POLL
        if self._drains.is_serving(id):
            (self.kept if now < self._serves_until(wait) else self.out_of_time).append(id)
        wait = replace(wait, beat_at=now + self._hook.heartbeat_interval, renewed=True)
        return wait, min(look, wait.beat_at)

    def _serves_until(self, wait: Wait) -> float:
        """The last heartbeat at which a drain can start and still end before the hook's cap."""
        cap = self._hook.longest_action
        # A drain that is longer than a short hook allows must not rule out serving altogether.
        drain = min(self._drains.longest(), cap / 2)
        return wait.since + cap - drain - self._hook.heartbeat_interval - _CAP_MARGIN

    def _next_look(self, id: str, wait: Wait, now: float) -> float | None:
        """When its action may be due for completion, or None if it is now."""
        drains = self._drains
        look = drains.next_look(id, wait.quiet_at, now)
        if look is None or drains.is_serving(id):
            return look
        deadline = max(wait.since, drains.released_at(id)) + drains.longest() + _PATIENCE
        return min(look, deadline) if now < max(deadline, wait.quiet_at) else None

    def _refused(self, instance: str, error: Exception) -> Finding:
        return Finding(
            Code.REJECTED,
            self._ctx.key.id,
            f"The hook's action on {instance} could not be renewed or completed: "
            f"{errors.text(error)}",
            "It is retried. If it lasts, the instance terminates when the hook times out.",
        )
