"""Brings a format 1 table up to format 2, with no write to ELB. Every step can be repeated.

1. Fence off version 0.1, and wait for the passes that it has under way.
2. Copy the groups, records, ledgers and hooks. Every other job waits until that is done.
3. Pass on the requests that were left for version 0.1's jobs.
4. Delete the old items, once no router of that version can still be looking for them.

A table that version 0.1 never used is fenced and marked too, in case 0.1 is deployed over it.
"""

import time
from dataclasses import dataclass

from tagbind.aws.shapes import chunks
from tagbind.controllers import names
from tagbind.controllers.context import Context, Result
from tagbind.controllers.lifecycle_hook.controller import HookState
from tagbind.core.findings import Code, Finding
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.core.plan.hooks import SCALING_GROUP
from tagbind.key import Key
from tagbind.store import codec, format1
from tagbind.store.documents import Collection, items_of
from tagbind.store.store import GROUPS, LEDGERS, RECORDS, state_of
from tagbind.store.table import Item, ItemKey
from tagbind.workqueue.priority import Priority

# CloudFormation updates the three functions one by one.
_OVERLAP = 900
_POLL = 1
_ITEMS_A_STEP = 200


@dataclass(frozen=True, slots=True)
class Progress:
    copied: int = 0  # Nothing changes the old items behind the fence, so a count is a position.
    delete_at: float = 0


codec.declare(Progress, "copied delete_at")


def reconcile(ctx: Context) -> Result:
    app, progress = ctx.app, ctx.memo(Progress)
    if not app.store.is_ready():
        if paused_at := format1.paused_at(app.table):
            app.store.set_paused(True, paused_at)
        format1.fence(app.table)
        # Leases first: a pass that ended between the two reads may have stored a record.
        if any(job.get("lease", 0) > time.time() for job in app.table.query(format1.JOBS)):
            return _later(progress, _POLL)
        # Jobs with no body still come and go behind the fence, which would shift the position.
        old = [item for item in _old_items(ctx) if item.get("body")]
        copied = _copy(ctx, old, progress.copied)
        if copied < len(old):
            return _later(Progress(copied), 0)
        app.store.set_ready()

    _retire_jobs(ctx, set(ctx.requests(str)) - {""})
    old = _old_items(ctx)
    delete_at = progress.delete_at or time.time() + _OVERLAP
    if old and time.time() < delete_at:
        return Result(memo=Progress(delete_at=delete_at), requeue_at=delete_at, debounce=0)
    app.table.delete_all([*map(_key, old), *format1.RATES] if old else [])
    return Result(debounce=0)


def _later(progress: Progress, seconds: float) -> Result:
    at = time.time() + seconds
    return Result(memo=progress, requeue_at=at, priority=Priority.NORMAL, unfinished=True)


def _old_items(ctx: Context) -> list[Item]:
    partitions = (format1.GROUPS, format1.WORKLOADS, format1.JOBS)
    return [*ctx.app.table.query(pk) for pk in partitions]


def _copy(ctx: Context, old: list[Item], copied: int) -> int:
    """Returns how far it got."""
    for some in chunks(old[copied:], _ITEMS_A_STEP):
        if not ctx.has_time():
            break
        items: dict[ItemKey, Item] = {}
        for item in some:
            try:
                items |= _converted(ctx, item)
            except codec.UNREADABLE as error:
                message = (
                    f"The format 1 item {item['sk']} cannot be read, and is skipped: {error!r}"
                )
                fix = "Report it. If it is a group's, run tagbind adopt for that group."
                ctx.app.report(Finding(Code.READ_FAILED, item["sk"], message, fix))
        ctx.check()
        ctx.app.table.put_all(items)
        copied += len(some)
    return copied


def _converted(ctx: Context, item: Item) -> dict[ItemKey, Item]:
    reader, name = format1.Reader(ctx.key.account), item["sk"]
    if item["pk"] == format1.GROUPS:
        return _items(GROUPS, name, reader.group(item))
    if item["pk"] == format1.WORKLOADS:
        return _items(RECORDS, reader.key(name), reader.record(item))
    if name.startswith(format1.GROUP_JOB):
        return _items(LEDGERS, name.removeprefix(format1.GROUP_JOB), reader.ledger(item))
    if name.startswith(format1.HOOK_JOB):
        # Its first pass finds the hook and the instances that it holds again.
        state = HookState(dict.fromkeys(reader.seen(item), ""))
        return _items(state_of(names.HOOK, HookState), _hook_key(ctx, name), state)
    return {}


def _items[K: (str, Key), T](collection: Collection[K, T], id: K, value: T) -> dict[ItemKey, Item]:
    head, parts, _ = items_of(collection, id, value)
    return parts | {collection.head(id): head}


def _retire_jobs(ctx: Context, named: set[str]) -> None:
    """`named` are the jobs of format 1 messages, and of those that the last pass retired."""
    app, reader = ctx.app, format1.Reader(ctx.key.account)
    jobs = list(app.table.query(format1.JOBS))
    for job in filter(format1.is_owed_a_pass, jobs):
        ctx.outbox.ask(names.UPGRADE, ctx.key, job["sk"])
        if job["sk"].startswith((format1.GROUP_JOB, format1.HOOK_JOB)):
            _pass_on(ctx, job["sk"], ReconcileRequest())
        else:
            for request in reader.retries(job):
                _pass_on(ctx, job["sk"], request)
    ctx.outbox.send()
    # With its job gone, an old router sends a message for whatever it adds to that inbox next.
    app.table.delete_all(map(_key, jobs))

    items = [
        (name, item) for name in sorted(named) for item in app.table.query(format1.inbox(name))
    ]
    for name, item in items:
        for each in reader.requests(name, item):
            _pass_on(ctx, name, each)
    ctx.outbox.send()
    app.table.delete_all(_key(item) for _, item in items)


def _pass_on(ctx: Context, job: str, request: RefreshRequest | ReconcileRequest) -> None:
    if isinstance(request, RefreshRequest):
        ctx.outbox.refresh(request)
    elif job.startswith(format1.HOOK_JOB):
        ctx.outbox.ask(names.HOOK, _hook_key(ctx, job), request)
    else:
        ctx.outbox.reconcile(job.removeprefix(format1.GROUP_JOB), request)


def _hook_key(ctx: Context, job: str) -> Key:
    return Key(ctx.key.account, SCALING_GROUP, job.removeprefix(format1.HOOK_JOB))


def _key(item: Item) -> ItemKey:
    return item["pk"], item["sk"]
