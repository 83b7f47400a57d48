"""An Auto Scaling group, whose instances are registered one by one.

`TargetGroupARNs` is never written, so nothing here gives Terraform something to set back.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tagbind.core.model import Workload
from tagbind.core.plan.hooks import SCALING_GROUP
from tagbind.key import Key
from tagbind.sources.autoscaling import listing
from tagbind.sources.autoscaling.events import RULES
from tagbind.sources.autoscaling.node_groups import node_group_of
from tagbind.sources.autoscaling.reader import ScalingSource, differs
from tagbind.sources.source import Permission, Subject


class ScalingGroups(ScalingSource):
    kind = SCALING_GROUP
    title = "Auto Scaling group"
    events = RULES
    permissions = (*ScalingSource.permissions, Permission("autoscaling:DescribeInstanceRefreshes"))
    service = "autoscaling"
    batch = audit_batch = listing.GROUPS_PER_CALL

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        groups = self._list({subject.key: [subject.key.id] for subject in subjects}, subjects)
        reads = [(s, group.tags, [group]) for s in subjects for group in groups[s.key]]
        for workload in self._workloads(reads, now):
            node_group = node_group_of(self.account, workload.tags)
            yield replace(workload, parents=(node_group,) if node_group else ())

    def list_changed(self, known: Mapping[Key, Workload]) -> Iterable[Key]:
        """The tagging index has no Auto Scaling groups. This listing shows their instances too."""
        listed = {self.key(g.name): [g] for g in listing.tagged(self.clients, self.keys.select)}
        keys = sorted(listed.keys() | known)
        return [key for key in keys if differs(known.get(key), listed.get(key, []))]

    def owner(self, key: Key) -> Key | None:
        for group in listing.by_name(self.clients, [key.id], instances=False).values():
            is_tagged = self.keys.select in group.tags
            return key if is_tagged else node_group_of(self.account, group.tags)
        return None

    def look_up(self, text: str) -> Iterable[Key]:
        """Takes its ARN too, which `identify` does not: the tagging index never lists one."""
        name = text.partition(":autoScalingGroupName/")[2] if text.startswith("arn:") else text
        return [self.key(name)] if name else []
