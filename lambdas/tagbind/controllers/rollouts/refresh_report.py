"""Puts an instance refresh into words: how far it is, what it waits for, and what went wrong."""

from collections.abc import Mapping, Sequence

from tagbind.core.findings import Code, Finding
from tagbind.core.model import Life
from tagbind.core.model.ledger import Ledger
from tagbind.core.model.records import Record
from tagbind.core.plan.report import timestamp
from tagbind.core.rollouts.health import GroupHealth
from tagbind.core.rollouts.service import Service

_MEND = "Correct or restore the launch template, and start another refresh."


def progress(
    fleet: Service,
    record: Record,
    groups: Sequence[GroupHealth],
    ledgers: Mapping[str, Ledger],
    deadline: float | None,
) -> Finding:
    slowest = min(groups, key=lambda each: len(each.healthy & fleet.new), default=None)
    healthy = len(slowest.healthy & fleet.new if slowest else fleet.new)
    held = {m.id for m in record.workload.members if m.waits_in and m.life == Life.LEAVING}
    serving = held & {e.member for ledger in ledgers.values() for e in ledger.entries if e.wanted}
    if slowest and healthy < len(fleet.new):
        awaited = f"new instances to turn healthy in {slowest.group.name}"
    elif held and not serving:
        awaited = "old instances to drain"
    else:
        awaited = "Auto Scaling to start or warm up new instances"
    message = (
        f"{fleet.name} is refreshing its instances. "
        f"New instances healthy: {healthy} of {fleet.desired}. "
        f"Held: {len(serving)} serving, {len(held - serving)} draining. It waits for {awaited}."
    )
    if deadline:
        message += f" Unless more turn healthy, it is cancelled at {timestamp(deadline)}."
    group = slowest.group if slowest else fleet.groups[0]
    fix = f"Wait, or let it go on: tagbind approve {group.name}."
    return Finding(Code.ROLLING_OUT, fleet.name, message, fix)


def failure(group: GroupHealth, fleet: Service) -> str:
    count = len(group.failing(fleet))
    return (
        f"{count} new {'instance' if count == 1 else 'instances'} did not turn healthy in "
        f"{group.group.name} in {fleet.patience // 60} minutes, while old ones were healthy"
    )


def verdict(name: str, refresh: str, why: str, *, cancelled: bool) -> Finding:
    outcome = "was cancelled" if cancelled else "had ended before it could be cancelled"
    return Finding(
        Code.ROLLOUT_FAILED,
        name,
        f"The instance refresh {refresh} of {name} {outcome}: {why}. "
        "Nothing is undone, so the new instances are still in service.",
        f"{_MEND} Do it soon: old instances that the hook holds cannot be kept for good.",
    )


def not_cancelled(name: str, why: str, error: str) -> Finding:
    return Finding(
        Code.ROLLOUT_FAILED,
        name,
        f"The instance refresh of {name} has failed: {why}. It could not be cancelled: {error}",
        f"It is retried, or cancel it yourself. {_MEND}",
    )
