"""Sets, renews and releases task protection, and keeps the record of which is tagbind's own."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from tagbind.aws import errors
from tagbind.aws.clients import Clients
from tagbind.aws.shapes import chunks
from tagbind.controllers.rollouts.step import Step
from tagbind.core.rollouts import protection, report
from tagbind.core.rollouts.state import Rollout
from tagbind.key import Key
from tagbind.sources.ecs import rollouts as ecs

# A hundred calls. The rest of a large service waits for the next pass, which follows at once.
_TASKS_PER_PASS = 1000
# Seconds before ECS is asked again: after it has refused, after a call that failed, and after
# either in a deployment's first moments, when it may stop the old tasks within seconds.
_AFTER_REFUSAL, _AFTER_FAILURE, _AT_THE_START = 30, 10, 1


def hold(step: Step, *, make_room: bool = False) -> None:
    """Releases first, because ECS protects no more tasks than the service desires."""
    unwanted = protection.to_release(step.state, step.service, make_room=make_room)
    evicted = set(unwanted).difference(
        protection.to_release(step.state, step.service, make_room=False)
    )
    release(step, unwanted, report.NOT_NEEDED)
    _hold(step, protection.to_protect(step.state, step.service, time.time()))
    # ECS may have been quicker, and stopped the tasks that the draining ones made room for.
    back = sorted(evicted - step.state.protections.keys())
    _hold(step, back[: protection.free_places(step.state, step.service)])


def _hold(step: Step, ids: Sequence[str]) -> None:
    if ids := ids[:_TASKS_PER_PASS]:
        before = step.state.held(time.time())
        try:
            _protect(step, ids)
        except errors.FAILURES as error:
            _failed(step, ids, error)
        held = step.state.held(time.time()) - before
        step.record("held", len(held.difference(step.state.successors)), report.HELD)
        step.record("held", len(held.intersection(step.state.successors)), report.SUCCEEDING)


def release(step: Step, ids: Sequence[str], why: str) -> None:
    if not ids:
        return
    before, ids, clients = len(step.state.protections), ids[:_TASKS_PER_PASS], step.ecs()
    try:
        step.state = clear(clients, step.service.key, step.state, ids, step.ctx.check)
    except errors.FAILURES as error:
        step.findings.append(report.not_released(step.service, ids, errors.text(error)))
    step.record("released", before - len(step.state.protections), why)


def clear(
    clients: Clients,
    service: Key,
    state: Rollout,
    ids: Sequence[str],
    check: Callable[[], None] = lambda: None,
) -> Rollout:
    """Ends the tasks' protection where it is still tagbind's. `uninstall` calls this too."""
    shown, failures = ecs.read_protection(clients, service, ids)
    now = time.time()
    ours = [id for id in shown if protection.needs_release(state.protections[id], shown[id], now)]
    for batch in chunks(ours, ecs.TASKS_PER_UPDATE):
        check()
        failures |= ecs.release(clients, service, batch).failures
    over = {id for id in ids if failures.get(id, "") in ("", *ecs.ENDED)}
    return replace(state, protections={k: v for k, v in state.protections.items() if k not in over})


def _protect(step: Step, ids: Sequence[str]) -> None:
    """Protects those of the tasks whose protection nobody else has set or changed."""
    clients, service, before = step.ecs(), step.service, step.state.protections
    shown, failures = ecs.read_protection(clients, service.key, ids)
    now, minutes = time.time(), protection.minutes(service)
    foreign = {id for id in shown if protection.is_foreign(before.get(id), shown[id], now)}
    # A call whose reply was lost may have worked, and ECS may refuse to repeat it.
    lasting = {id for id in shown.keys() - foreign if shown[id] > now + protection.RENEW_BEFORE}
    ours = sorted(shown.keys() - foreign - lasting)
    protections = {id: each for id, each in before.items() if id not in foreign}
    protections |= {id: protection.confirm(before[id], shown[id], now) for id in lasting}
    protections |= {id: protection.claim(before.get(id), now + 60 * minutes, now) for id in ours}
    step.state = replace(
        step.state, protections=protections, foreign=(*step.state.foreign, *sorted(foreign))
    )
    if foreign:
        step.state = step.state.noting(report.foreign(service, foreign), now)
    # Ownership first: a task stays protected even if we crash before we see the reply.
    step.ctx.save(step.state)

    for batch in chunks(ours, ecs.TASKS_PER_UPDATE):
        step.ctx.check()
        expiries, refusals = ecs.protect(clients, service.key, batch, minutes)
        protections = {id: each for id, each in protections.items() if id not in refusals}
        protections |= {id: before[id] for id in refusals if id in before}
        for id in expiries.keys() & batch:
            protections[id] = protection.confirm(protections[id], expiries[id], time.time())
        step.state = replace(step.state, protections=protections)
        failures |= refusals
    step.state = replace(step.state, refusal="")
    if refused := {id: why for id, why in failures.items() if why not in ecs.ENDED}:
        step.state = _noting_refusal(step, refused, min(refused.values()), now)
    if failures:
        # A task that has ended is asked about only until its record says so.
        wait = _AFTER_REFUSAL if refused else _AT_THE_START
        step.state = replace(step.state, ask_again_at=now + wait)


def _failed(step: Step, ids: Sequence[str], error: Exception) -> None:
    """The claims stay, as the call may have taken effect."""
    state, now, why = step.state, time.time(), errors.text(error)
    if now < max(state.started, state.announced) + _AFTER_REFUSAL:
        step.state = replace(state, ask_again_at=now + _AT_THE_START, refusal=why)
    else:
        state = _noting_refusal(step, ids, why, now)
        step.state = replace(state, ask_again_at=now + _AFTER_FAILURE)


def _noting_refusal(step: Step, ids: Iterable[str], why: str, now: float) -> Rollout:
    """It is no finding for a successor, nor for a renewal that can be asked for again in time."""
    lasting = step.state.held(now + 2 * _AFTER_REFUSAL)
    old = sorted(set(ids).difference(step.state.successors, lasting))
    return step.state.noting(report.refused(step.service, old, why), now) if old else step.state
