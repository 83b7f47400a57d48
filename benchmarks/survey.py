"""Builds an estate of one size and takes every measurement of it that some case needs.

A large estate takes minutes to build, so a survey is made once and keeps only numbers.
"""

import math
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from benchmarks import estate
from benchmarks.billing import GUARDDUTY_CALL, MONTH, Meter
from benchmarks.commands import Command, command
from benchmarks.options import Options
from benchmarks.rig import Rig, select
from benchmarks.usage import REGISTER, Usage

_CHANGES = 40


@dataclass(frozen=True, slots=True)
class Work:
    seconds: float
    calls: int
    elb: int
    throttled: int
    peak_elb_rate: float
    cpu: float
    slowest: float
    """The largest share of its time-out that an invocation took."""

    @classmethod
    def of(cls, rig: Rig, usage: Usage) -> Work:
        functions = rig.sandbox.functions
        slowest = max(one.duration / functions[one.function].timeout for one in usage.invocations)
        rate = usage.peak_elb_rate()
        return cls(
            usage.seconds, len(usage.calls), usage.elb, usage.throttled, rate, usage.cpu, slowest
        )


@dataclass(frozen=True, slots=True)
class Survey:
    groups: int
    targets: int
    filling: Work
    """Without the sweeps and audits that run meanwhile."""
    filled: float
    missing: int
    audit: Work
    unaudited: int
    audit_writes: int
    """Items written during the audit, other than the installation's own bookkeeping."""
    delays: list[float]
    """Of single changes made while the audit runs."""
    monthly: dict[str, float]
    guardduty: float
    per_change: float
    heap: int
    """Like `commands`, measured only if the run has the case that shows it."""
    commands: dict[str, Command]


@cache
def survey(groups: int, targets: int, options: Options, *, commands: bool = False) -> Survey:
    with options.rig() as rig:
        built = estate.build(rig, groups, targets)
        newcomers = rig.account.instances(min(_CHANGES, groups // 2))
        rig.measure(60)
        meter = Meter(rig)
        delays, changes = _change_during_audit(rig, newcomers, groups)
        rig.settle()
        audit = built.audit(rig)
        standing = meter.standing(built.convergence + audit + changes)
        return Survey(
            groups,
            targets,
            filling=Work.of(rig, built.convergence.caused),
            filled=built.filled,
            missing=built.missing,
            audit=Work.of(rig, audit),
            unaudited=built.unaudited(audit),
            audit_writes=audit.items_written(bookkeeping=False),
            delays=delays,
            monthly={
                service: standing[service] + cost * MONTH / audit.seconds
                for service, cost in meter.metered(audit).items()
            },
            guardduty=audit.control_plane * GUARDDUTY_CALL * MONTH / audit.seconds,
            per_change=meter.dollars(changes.caused) / len(newcomers),
            commands=_commands(rig, newcomers[0]) if commands else {},
            heap=_heap(rig, built.groups[0]) if "growth" in options.cases else 0,
        )


def _change_during_audit(rig: Rig, instances: list[str], groups: int) -> tuple[list[float], Usage]:
    """Tags each instance into a different group. They are seconds apart, and so not a burst."""
    tagged: dict[str, float] = {}

    def tag(instance: str, app: str) -> None:
        tagged[instance] = rig.sandbox.now
        rig.account.tag(instance, select(app))

    apps = rig.random.sample(estate.instance_apps(groups), len(instances))
    for index, pair in enumerate(zip(instances, apps, strict=True)):
        moment = (index + rig.random.uniform(0, 0.5)) * 300 / len(instances)
        rig.sandbox.after(moment, partial(tag, *pair))
    usage = rig.measure(330)
    written = usage.written_at(REGISTER)
    return [written.get(instance, math.inf) - at for instance, at in tagged.items()], usage


def _commands(rig: Rig, instance: str) -> dict[str, Command]:
    lines = {
        "plan": ["plan"],
        "status --all": ["status", "--all"],
        "status": ["status"],
        "status GROUP": ["status", "group-0"],
        "explain INSTANCE": ["explain", instance],
        "explain CLUSTER/SERVICE": ["explain", "main/app-3"],
        "explain AUTO-SCALING-GROUP": ["explain", "app-1"],
        "explain GROUP": ["explain", "group-0"],
        # Goals that are never met, so that each looks for the whole minute.
        "wait CLUSTER/SERVICE": ["wait", "main/app-3", "--healthy", "999", "--timeout", "60"],
        "wait GROUP": ["wait", "group-0", "--healthy", "999", "--timeout", "60"],
    }
    return {label: command(rig, *arguments) for label, arguments in lines.items()}


def _heap(rig: Rig, group: str) -> int:
    """The most bytes allocated by either piece of work that loads every workload, from cold.

    Whatever the sandbox allocates meanwhile is counted too.
    """

    def retag() -> None:
        rig.account.tag(group, {"owner": "someone"})
        rig.measure(2)

    def peak(work: Callable[[], object]) -> int:
        rig.align()
        rig.measure(rig.settings.sweep_seconds / 2)
        rig.chill()
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    for function in rig.sandbox.functions.values():
        function.processor = None  # Tracing slows a handler many times over.
    return max(peak(partial(rig.sandbox.invoke, "sweeper", {})), peak(retag))
