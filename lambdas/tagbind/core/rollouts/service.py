"""One ECS service's record, sorted into what a rollout asks about."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tagbind.core.model import Group, Life
from tagbind.core.model.deployments import RETIRED, Deployment
from tagbind.core.model.records import Record, digest
from tagbind.core.plan.hooks import managed
from tagbind.key import Key

# How long new tasks get to turn healthy, unless the service's own grace period is longer.
PATIENCE = 600


@dataclass(frozen=True, slots=True)
class Service:
    key: Key
    name: str
    deployment: Deployment = field(default_factory=lambda: Deployment(""))
    desired: int = 0
    groups: tuple[Group, ...] = ()  # Those that tagbind fills for it.
    opted_out: bool = False  # By `hook:off`.
    # Tasks that serve, or would if they had not retired: of older deployments, and of the newest.
    old: frozenset[str] = frozenset()
    new: frozenset[str] = frozenset()
    unproven: frozenset[str] = frozenset()  # New, and yet to pass their container health check.
    drained: frozenset[str] = frozenset()  # New, and kept out of every group by a drain tag.
    stopping: frozenset[str] = frozenset()  # Old, and told to stop.
    marked: frozenset[str] = frozenset()  # Those that the record shows as retired.
    record: Record | None = None

    @classmethod
    def of(cls, key: Key, record: Record | None, groups: Mapping[str, Group]) -> Service:
        if record is None or record.workload.deployment is None:
            return cls(key, key.id)
        workload = record.workload
        running = [m for m in workload.members if m.life == Life.SERVING or m.state == RETIRED]
        bindings = [rule.binding for rule in record.rules] or [k.binding for k in record.links]
        return cls(
            key,
            workload.name,
            record.workload.deployment,
            workload.desired,
            tuple(groups[arn] for arn in managed(record, groups) if arn not in workload.native),
            opted_out=any(binding.hook == "off" for binding in bindings),
            old=frozenset(m.id for m in running if not m.current),
            new=frozenset(m.id for m in running if m.current),
            unproven=frozenset(m.id for m in running if m.unproven),
            drained=frozenset(m.id for m in running if m.current) & {*record.drained_members},
            stopping=frozenset(
                m.id for m in workload.members if m.life == Life.LEAVING and not m.current
            ),
            marked=frozenset(m.id for m in running if m.state == RETIRED),
            record=record,
        )

    @property
    def bound(self) -> bool:
        return bool(self.groups)

    @property
    def holds(self) -> bool:
        """Whether its deployments are to wait for its groups."""
        return self.bound and not self.opted_out

    @property
    def deploying(self) -> bool:
        return self.bound and bool(self.deployment.others)

    @property
    def awaits_shift(self) -> bool:
        return self.deployment.id in self.deployment.unshifted

    @property
    def patience(self) -> int:
        return max(PATIENCE, self.deployment.grace)

    def is_news(self, deployment: str, at: float) -> bool:
        """Whether an event names a deployment that the record has yet to show."""
        known = (self.deployment.id, *self.deployment.others)
        # An event's time is cut to whole seconds. An older one is a late copy from the past.
        return self.bound and deployment not in ("", *known) and at > self.deployment.created - 1


def desired_rollouts(record: Record | None, groups: Mapping[str, Group]) -> dict[Key, str]:
    """For a service in a rollout, a digest that changes whenever that needs another pass."""
    if record is None or record.workload.deployment is None:
        return {}
    service = Service.of(record.workload.key, record, groups)
    if not (service.deploying or service.marked):
        return {}
    tasks = (service.old, service.new, service.unproven, service.stopping, service.marked)
    facts = (service.deployment, service.desired, service.holds, *map(sorted, tasks))
    return {service.key: digest(*facts)}
