"""Keeps the stored target groups: which have opted in, and what their tags say.

One job serves them all, because ELB reads the tags of twenty groups in a call.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tagbind.controllers import links
from tagbind.controllers.context import Context, Result
from tagbind.controllers.retries import RECHECKS, RetrySchedule
from tagbind.core.binding.links import named_hosts
from tagbind.core.binding.matching import Catalog
from tagbind.core.model import Group, group_key, group_name
from tagbind.core.model.records import Record
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.elb.groups import ARNS_PER_CALL

_DEBOUNCE = 2


def reconcile(ctx: Context) -> Result:
    app, retries = ctx.app, RetrySchedule(ctx)
    if not retries.requests:
        return retries.result(0)
    causes = {key.id: retries.cause(key) for key in retries.requests}
    app.store.load()  # It raises while the table still needs upgrading.
    ctx.admit(1 + math.ceil(len(causes) / ARNS_PER_CALL))
    stored = app.store.groups()
    # Names are unique, so a new group with a known name means that the old one was deleted.
    by_name = {group_name(arn): cause for arn, cause in causes.items()}
    causes |= {arn: by_name[g.name] for arn, g in stored.items() if g.name in by_name}
    waiting = [each for some in retries.requests.values() for each in some if each.reply_to]
    # A tag event changes nothing about a known group but its tags, and only those need confirming.
    tags_only = {arn for arn, cause in causes.items() if cause.at}
    tags_only |= {each.key.id for each in waiting if not causes[each.key.id].swept}
    fresh = _read(ctx, causes.keys(), tags_only, stored)
    ledgers = app.store.ledgers(causes)

    changed, before = [], dict(stored)
    for arn, cause in causes.items():
        group = fresh.get(arn)
        # A group that opts out is remembered for as long as it has targets of ours to give up.
        if group and not group.policy.opted_in and arn not in ledgers:
            group = None
        if group != stored.get(arn):
            ctx.check()
            stored.save(arn, group and replace(group, changed_at=time.time()))
            changed.append(cause)
            if arn in ledgers:
                ctx.outbox.reconcile(arn, ReconcileRequest(at=cause.at, swept=cause.swept))
            for finding in group.policy.findings if group else ():
                app.report(finding)
        elif group_key(arn) in retries.requests:
            retries.recheck(group_key(arn))

    if changed:
        _relink(ctx, max(changed, key=lambda cause: cause.at), before, stored)
    for request in waiting:
        for workload in request.then:
            ctx.outbox.refresh(RefreshRequest(workload, reply_to=request.reply_to))
    return retries.result(_DEBOUNCE if changed else 0)


def _read(
    ctx: Context, arns: Iterable[str], tags_only: set[str], stored: Mapping[str, Group]
) -> dict[str, Group]:
    groups, wanted = ctx.app.groups, set(arns)
    known = [stored[arn] for arn in sorted(tags_only & stored.keys())]
    described = groups.describe(sorted(wanted - {group.arn for group in known}))
    fresh = groups.with_tags([*known, *described], stored)
    # A deleted group's links end with no guard, so ELB has to say so twice.
    return fresh | groups.read(sorted((wanted & stored.keys()) - fresh.keys()), stored)


def _relink(
    ctx: Context, cause: RefreshRequest, before: Mapping[str, Group], after: Mapping[str, Group]
) -> None:
    """Asks for the workloads whose matches have changed."""
    app, records = ctx.app, ctx.app.store.records()
    concerned = list(_concerned(records.values(), before, after))
    ledgers = links.ledgers_for(app, concerned)
    keys = links.stale(app, concerned, Catalog(after.values()), ledgers, time.time())
    for key in (*keys, *(key for key in named_hosts(after.values()) if key not in records)):
        ctx.outbox.refresh(replace(cause, key=key, rechecks=len(RECHECKS)))


def _concerned(
    records: Iterable[Record], before: Mapping[str, Group], after: Mapping[str, Group]
) -> Iterator[Record]:
    """Those that are linked to a group that changed, or that select it as it was or as it is."""
    arns = {arn for arn in {*before, *after} if before.get(arn) is not after.get(arn)}
    versions = [Catalog(groups[arn] for arn in arns & groups.keys()) for groups in (before, after)]
    for record in records:
        own, selectors = record.workload, [rule.binding.selector for rule in record.rules]
        selects = any(groups.select(s, own) for groups in versions for s in selectors)
        if selects or own.host or not arns.isdisjoint(record.groups):
            yield record
