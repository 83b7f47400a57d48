"""How a service's tasks stand in one group, and whether the new ones have failed there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from tagbind.core.findings import Code
from tagbind.core.model import Group, Health, Target
from tagbind.core.model.ledger import Ledger
from tagbind.core.plan import readiness
from tagbind.core.plan.desired import ObservedGroup, wanted
from tagbind.core.rollouts.service import Service
from tagbind.core.rollouts.state import Progress


class Status(IntEnum):
    """Worst first. A task with several targets in a group has the worst of theirs."""

    FAILING = auto()
    UNREGISTERED = auto()  # Claimed, but ELB does not show it.
    INITIAL = auto()
    UNUSED = auto()  # In a zone that the load balancer does not serve, so it is never checked.
    SLOW_START = auto()
    READY = auto()


@dataclass(frozen=True, slots=True)
class GroupHealth:
    group: Group
    progress: Progress
    tasks: Mapping[str, Status]  # Those that tagbind has in the group.
    full: bool = False  # Whether ELB's quota keeps some out.

    def having(self, *statuses: Status) -> set[str]:
        return {task for task, status in self.tasks.items() if status in statuses}

    @property
    def healthy(self) -> set[str]:
        return self.having(Status.SLOW_START, Status.READY)

    def ready(self, service: Service) -> set[str]:
        """The new tasks that can take an old one's place. ECS may yet stop an unproven one."""
        # One that is tagged to drain will never join, and the service is meant to do without it.
        arrived = self.having(Status.READY, Status.UNUSED) | service.drained
        return arrived & service.new - service.unproven

    def failing(self, service: Service) -> set[str]:
        """The new tasks that are registered and not healthy."""
        unhealthy = self.having(Status.FAILING, Status.INITIAL)
        if not self.healthy & service.new:
            unhealthy |= self.having(Status.UNUSED)
        return unhealthy & service.new

    def deadline(self, service: Service) -> float | None:
        """When the deployment fails here if nothing changes. Never, if old tasks fail too."""
        if self.failing(service) and self.healthy & service.old:
            return self.progress.failing_since + service.patience
        return None


def assess(
    observed: ObservedGroup, ledger: Ledger, last: Progress, service: Service, now: float
) -> GroupHealth:
    entries = [e for e in ledger.entries if e.workload == service.key and e.wanted]
    own = {entry.target: observed.of(entry.target) for entry in entries}
    warm_up = readiness.watch(last.warm_up, own, entries, now)
    ready = readiness.ready(warm_up, own, now)
    vacating = _vacating(observed, service)
    sides: dict[tuple[str, bool], Status] = {}
    for entry in entries:
        status = Status.READY if entry.target in ready else _short_of_ready(own[entry.target])
        side = entry.member, entry.target in vacating
        sides[side] = min(status, sides.get(side, status))
    # While the port changes, a task may listen on only the old one or only the new. Either will do.
    tasks: dict[str, Status] = {}
    for (task, _), status in sides.items():
        tasks[task] = max(status, tasks.get(task, status))
    codes = {f.code for f in ledger.findings} | {e.refusal.code for e in entries if e.refusal}
    health = GroupHealth(observed.group, last, tasks, full=Code.QUOTA_FULL in codes)

    healthy, failing = len(health.healthy & service.new), bool(health.failing(service))
    # Neither a task that flaps nor one that keeps being replaced may put the deadline off.
    progressed = healthy > last.most_healthy or (healthy > last.healthy and not failing)
    since = 0 if progressed else last.failing_since
    progress = replace(
        last,
        warm_up=warm_up,
        in_use=observed.in_use,
        healthy=healthy,
        most_healthy=max(healthy, last.most_healthy),
        ready=len(health.ready(service)) if tasks.keys() & service.old else service.desired,
        failing_since=since or (now if failing else 0),
    )
    return replace(health, progress=progress)


def _vacating(observed: ObservedGroup, service: Service) -> set[Target]:
    """The targets that only a lost link wants."""
    record = service.record
    links = [link for link in record.links if link.group == observed.group.arn] if record else []
    if record is None or all(link.lost is None for link in links):
        return set()
    wants = [want for link in links for want in wanted(record, link, observed)[0]]
    return {w.target for w in wants} - {w.target for w in wants if w.link.lost is None}


def _short_of_ready(health: Health) -> Status:
    if health.serving:
        return Status.SLOW_START
    if not health.registered:
        return Status.UNREGISTERED
    if health.idle:
        return Status.UNUSED
    return Status.INITIAL if health.state == "initial" else Status.FAILING
