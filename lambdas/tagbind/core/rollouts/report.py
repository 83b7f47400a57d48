"""Puts a rollout into words: how far it is, what it waits for, and what went wrong."""

from collections.abc import Collection, Sequence

from tagbind.core.findings import Code, Finding, listed
from tagbind.core.plan.report import timestamp
from tagbind.core.rollouts.health import GroupHealth, Status
from tagbind.core.rollouts.service import Service
from tagbind.core.rollouts.state import Rollout
from tagbind.core.rollouts.waves import can_retire

# The reasons in lines of history.
HELD = "a deployment is to replace them"
SUCCEEDING = "they serve while old tasks drain"
DRAINED = "they have drained"
NOT_NEEDED = "no deployment waits on them"

_UNHELD = "The deployment goes on without waiting, and requests to those tasks can fail."


def tasks(count: int, kind: str = "") -> str:
    return " ".join(filter(None, (str(count), kind, "task" if count == 1 else "tasks")))


def progress(
    state: Rollout, service: Service, groups: Sequence[GroupHealth], now: float
) -> Finding:
    """The open finding of a rollout that is holding tasks."""
    slowest = min(groups, key=lambda group: len(group.ready(service)), default=None)
    # A pass that read no group goes by the last one that did.
    known = (each.ready for each in state.groups.values() if each.in_use)
    ready = len(slowest.ready(service)) if slowest else min(known, default=0)
    ready = min(ready, len(service.new))
    held = state.held(now).difference(state.successors)
    draining = len(held.intersection(state.retired))
    awaited = _awaited(state, service, slowest, serving=can_retire(state, service, now))
    message = (
        f"{service.name} is deploying. New tasks ready: {ready} of {service.desired}. "
        f"Held: {len(held) - draining} serving, {draining} draining. "
        f"It waits for {awaited}."
    )
    go_on = (
        f"let it go on: tagbind approve {(slowest.group if slowest else service.groups[0]).name}"
    )
    if now >= state.moved_at + service.patience:
        message += f" Nothing has moved since {timestamp(state.moved_at)}."
        fix = f"Look at the service's events in ECS, and deploy a fix, or {go_on}."
        return Finding(Code.ROLLOUT_FAILED, service.name, message, fix)
    deadlines = [at for group in groups if (at := group.deadline(service))]
    if deadlines and not state.failure:
        message += f" Unless more turn healthy, it is rolled back at {timestamp(min(deadlines))}."
    return Finding(Code.ROLLING_OUT, service.name, message, f"Wait, or {go_on}.")


def _awaited(state: Rollout, service: Service, slowest: GroupHealth | None, serving: bool) -> str:
    if state.failure:
        return "ECS to roll it back" if state.stopped else "new tasks to drain, to be rolled back"
    if service.awaits_shift:
        return f"the production traffic shift (ECS is at {service.deployment.stage or 'its start'})"
    if not serving:
        return "old tasks to drain"
    if slowest and slowest.failing(service):
        return f"new tasks to turn healthy in {slowest.group.name}"
    if slowest and slowest.having(Status.SLOW_START) & service.new:
        return f"the slow start of {slowest.group.name}"
    if service.unproven:
        return "new tasks to pass their container health check"
    if slowest and service.new - slowest.healthy:
        return f"new tasks to join {slowest.group.name}"
    return (
        "new tasks to join its groups" if service.new and not slowest else "ECS to start new tasks"
    )


def failure(group: GroupHealth, service: Service) -> str:
    return (
        f"{tasks(len(group.failing(service)), 'new')} did not turn healthy in {group.group.name} "
        f"in {service.patience // 60} minutes, while old ones were healthy"
    )


def rolled_back(state: Rollout, service: Service) -> Finding:
    return Finding(
        Code.ROLLOUT_FAILED,
        service.name,
        f"The deployment {state.deployment} of {service.name} was rolled back: {state.failure}.",
        "Make the release pass the group's health check, and deploy again.",
    )


def not_rolled_back(service: Service, failed: str, why: str) -> Finding:
    return Finding(
        Code.ROLLOUT_FAILED,
        service.name,
        f"The deployment of {service.name} has failed: {failed}. "
        f"It is not rolled back, because {why}. The old tasks are held and go on serving.",
        f"Deploy a release that works, or let it go on: tagbind approve {service.groups[0].name}.",
    )


def refused(service: Service, ids: Collection[str], why: str) -> Finding:
    return Finding(
        Code.NOT_HELD,
        service.name,
        f"ECS refused to protect {listed(ids, 3)} of {service.name}: {why}. {_UNHELD}",
        "It is asked again. If it always refuses, make the container outlast its stop signal.",
    )


def not_released(service: Service, ids: Collection[str], why: str) -> Finding:
    return Finding(
        Code.REJECTED,
        service.name,
        f"The protection of {listed(ids, 3)} of {service.name} could not be released: {why}",
        "It is retried. If it lasts, the deployment goes on when the protection expires.",
    )


def late(service: Service, ids: Collection[str], refusal: str) -> Finding:
    if refusal:
        return refused(service, ids, refusal)
    if len(service.deployment.others) > 1:
        cause = "when one deployment overtook another"
        fix = "Let each deployment end before the next: ECS protects one set of tasks at a time."
    elif service.deployment.most < 2 * service.desired:
        cause = "to make room for new ones"
        fix = "Leave room for a whole second set of tasks, with a maximumPercent of 200."
    else:
        cause = "before tagbind could protect them"
        fix = "Unless this was a rollback, check that events arrive: tagbind status."
    message = f"ECS stopped old tasks of {service.name} {cause}, so they were not drained first"
    return Finding(Code.NOT_HELD, service.name, f"{message}: {listed(ids, 3)}.", fix)


def foreign(service: Service, ids: Collection[str]) -> Finding:
    return Finding(
        Code.NOT_HELD,
        service.name,
        f"Something else manages the protection of {listed(ids, 3)} of {service.name}, "
        "so tagbind leaves those tasks alone. They serve until ECS stops them.",
        "Nothing, if the application protects its own tasks and serves on after its stop signal.",
    )
