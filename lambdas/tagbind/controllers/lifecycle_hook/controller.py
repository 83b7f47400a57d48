"""Installs one Auto Scaling group's hook while a workload wants it, and serves its actions."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tagbind.aws import errors
from tagbind.backoff import LONGEST_RETRY
from tagbind.controllers import names
from tagbind.controllers.context import Context, Result
from tagbind.controllers.drains import Drains
from tagbind.controllers.lifecycle_hook.actions import Actions, Wait
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Group, Note
from tagbind.core.model.records import Record, digest
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.core.plan.hooks import desired_hooks
from tagbind.key import Key
from tagbind.sources.autoscaling.hooks import HOOKS_BULKHEAD, Hook, Hooks
from tagbind.store import codec
from tagbind.workqueue.priority import Priority

OUT_OF_TIME = "near the end of the time for which its hook can hold it"


@dataclass(frozen=True, slots=True)
class HookState:
    # What each workload needed at the last pass. The sweep compares it, to notice a lost request.
    seen: Mapping[Key, str] = field(default_factory=dict)
    hook: Hook | None = None  # As last seen. The audit compares it, to notice a deleted hook.
    waits: Mapping[str, Wait] = field(default_factory=dict)  # By instance.
    delays: Mapping[str, int] = field(default_factory=dict)  # See `Drains`.


codec.declare(Hook, "ours timeout terminating")
codec.declare(Wait, "since beat_at over renewed quiet_at")
codec.declare(HookState, "seen hook waits delays")


def reconcile(ctx: Context) -> Result:
    app, state = ctx.app, ctx.state(HookState)
    asked = (request.workload for request in ctx.requests(ReconcileRequest) if request.workload)
    keys = sorted({*state.seen, *asked})
    stored = app.store.load(workloads=keys)
    # An empty digest matches none, so the sweep asks for another pass unless this one finishes.
    state = replace(state, seen=dict.fromkeys(keys, ""))
    if stored.paused or app.settings.observe:
        return Result(state)
    arns = [*record.groups for record in stored.records.values()]
    groups = app.store.load(groups=arns).groups
    records = [r for r in stored.records.values() if ctx.key in desired_hooks(r, groups)]
    desired = {r.workload.key: desired_hooks(r, groups)[ctx.key] for r in records}
    wanted = any(each.wanted for each in desired.values())
    install = any(each.install for each in desired.values())
    seen = {key: digest(each) for key, each in desired.items()}

    ctx.enter(HOOKS_BULKHEAD)
    hooks, hook = Hooks(app.sources.of(ctx.key).clients, app.keys, ctx.key.id), state.hook
    try:
        # A drain needs no look at the hook: if that has gone, the next heartbeat says so.
        if all(wait.over for wait in state.waits.values()):
            hook = hooks.find()
        if hook is None and install:
            ctx.save(state)
            hook = hooks.install()
    except errors.FAILURES as error:
        if hook is None and install:
            findings = _cannot_drain(ctx, records, errors.text(error))
            return Result(HookState(seen), time.time() + LONGEST_RETRY, findings)
        # The hook as it was last seen is good enough to hold instances by, but not to delete.
        if hook is None or not wanted:
            raise
    if hook is None:
        return Result(HookState(seen))
    state = replace(state, seen=seen, hook=hook if seen else None)
    if not hook.terminating:
        findings = _cannot_drain(ctx, records, "a launch hook has that name") if wanted else ()
        return Result(HookState(seen, state.hook), findings=findings)

    result = _serve(ctx, hooks, hook, state, records, groups)
    if hook.ours and not wanted and result.requeue_at is None:
        ctx.check()
        hooks.remove()
        return Result(HookState(seen))
    return result


def _serve(
    ctx: Context,
    hooks: Hooks,
    hook: Hook,
    state: HookState,
    records: Sequence[Record],
    groups: Mapping[str, Group],
) -> Result:
    waiting = {m.id: m for r in records for m in r.workload.members if m.waits_in == ctx.key.id}
    drains = Drains(ctx.app, records if waiting else [], groups, state.delays)
    actions = Actions(ctx, hooks, hook, drains)
    waits, requeue_at = actions.serve(waiting, state.waits)
    for record in records:
        key = record.workload.key
        # The planner would keep these serving until Auto Scaling ends them, with no drain.
        for id in actions.out_of_time:
            note = Note(time.time(), OUT_OF_TIME, final=True)
            ctx.outbox.refresh(RefreshRequest(key, member=id, note=note))
        # A successor is slow to come. That may be a failing refresh whose first event was lost.
        if actions.kept and key == ctx.key:
            ctx.outbox.ask(names.REFRESH, key, ReconcileRequest(key))
    state = replace(state, waits=waits, delays=drains.delays if requeue_at else {})
    failures = tuple(actions.failures[:1])
    # Not as bulk work: an action that misses its heartbeats ends, and its drain with it.
    return Result(state, requeue_at, failures, unfinished=bool(failures), priority=Priority.NORMAL)


def _cannot_drain(ctx: Context, records: Sequence[Record], why: str) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            Code.REJECTED,
            record.workload.name,
            f"The hook {ctx.app.keys.hook} cannot be installed on {ctx.key.id}, so its members "
            f"are bound but will not drain before they terminate: {why}",
            "Make room for the hook and allow it, declare it yourself, or add hook:off.",
        )
        for record in records
    )
