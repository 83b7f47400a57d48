"""An EC2 instance outside Auto Scaling. Events about members are passed on to their group."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_address

from tagbind.aws.shapes import tag_map
from tagbind.core.model import Life, Member, Note, SourceState, Workload
from tagbind.core.model.requests import RefreshRequest
from tagbind.core.model.states import InstanceState
from tagbind.key import Key
from tagbind.sources.autoscaling.groups import ScalingGroups
from tagbind.sources.autoscaling.node_groups import node_group_of
from tagbind.sources.ec2 import machines
from tagbind.sources.ec2.by_id import IDS_PER_CALL
from tagbind.sources.source import Event, EventRule, IfUnknown, RoutedEvent, Source, Subject, dated

# A node goes by its private host name, of either type. `kubectl` may put `node/` before it.
_NODE_NAME = re.compile(
    r"(node/)?(ip-(?P<address>[0-9]+(-[0-9]+){3})|(?P<id>i-[0-9a-f]{8,17}))(\.[a-z0-9.-]+)?"
)


class Instances(Source):
    kind = machines.KIND
    title = "instance"
    resource = ("ec2", "instance")
    permissions = machines.PERMISSIONS
    service = "ec2"
    batch = audit_batch = IDS_PER_CALL
    shares_job = True
    id_pattern = "i-[0-9a-f]{8,17}"
    can_be_member = True

    def _state_changed(self, event: Event) -> Iterator[RoutedEvent]:
        id, state = event.detail["instance-id"], event.detail["state"]
        if state in ("shutting-down", "terminated"):
            request = self._final(id, machines.TERMINATED, event)
        else:
            leaving = state not in ("pending", "running")
            request = RefreshRequest(self.key(id), member=id, forward=leaving)
        # The event has no tags, and an instance launched with one may get no tag event.
        yield RoutedEvent(request, IfUnknown.READ_ONCE)

    def _spot_warned(self, event: Event) -> Iterator[RoutedEvent]:
        hibernates = event.detail.get("instance-action") == "hibernate"
        fact = machines.HIBERNATING if hibernates else machines.SPOT
        request = self._final(event.detail["instance-id"], fact, event)
        yield RoutedEvent(request, IfUnknown.READ)

    def _final(self, id: str, fact: str, event: Event) -> RefreshRequest:
        note = Note(event.time, fact, final=True)
        return RefreshRequest(self.key(id), member=id, note=note, forward=True)

    events = (
        # A pending instance cannot be registered, and "running" follows within seconds.
        EventRule(
            "InstanceStates",
            "aws.ec2",
            ("EC2 Instance State-change Notification",),
            _state_changed,
            {"state": ["running", "stopping", "stopped", "shutting-down", "terminated"]},
        ),
        EventRule(
            "SpotWarnings", "aws.ec2", ("EC2 Spot Instance Interruption Warning",), _spot_warned
        ),
    )

    def member_id(self, key: Key) -> str:
        return key.id

    def after_event(self, member: Member, note: Note) -> Member:
        return machines.after_event(member, note)

    def look_up(self, text: str) -> Iterable[Key]:
        """By its private address, or by its name as a Kubernetes node."""
        if node := _NODE_NAME.fullmatch(text):
            if node["id"]:
                return [self.key(node["id"])]
            text = node["address"].replace("-", ".")
        try:
            ip_address(text)
        except ValueError:
            return ()
        return map(self.key, machines.describe(self.clients, "private-ip-address", [text]))

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        found = machines.read(self.clients, (subject.key.id for subject in subjects))
        for subject in subjects:
            if (instance := found.get(subject.key.id)) is None:
                continue
            tags = tag_map(instance.get("Tags"))
            last = subject.members.get(subject.key.id)
            member = machines.member(instance, self.keys, subject.notes, last)
            launched = instance["LaunchTime"].timestamp()
            if subject.last and _is_older(subject.last, launched, member.state):
                yield subject.last
                continue
            yield Workload(
                subject.key,
                subject.key.id,
                tags,
                types=("instance", "ip"),
                options=("port", "vpc", "eni"),
                members=(dated(member, last, now),),
                parents=_parents(self.account, tags),
                copy_of=self._copy_of(tags, subject.last),
                gone=machines.state_of(instance) == "terminated",
                notes=machines.notes_of(instance, subject.notes),
                state=SourceState(instance=InstanceState(launched)),
            )

    def _copy_of(self, tags: Mapping[str, str], last: Workload | None) -> str:
        # Only AWS can set this tag. Anyone can set `eks:` tags, so those alone prove nothing.
        if scaling_group := tags.get(machines.SCALING_GROUP_TAG):
            if node_group := node_group_of(self.account, tags):
                return f"the node group {node_group.id}"
            return f"the Auto Scaling group {scaling_group}"
        # Detaching leaves the group's tags on the instance.
        unchanged = last and last.tags.get(self.keys.select) == tags.get(self.keys.select)
        return last.copy_of if last and unchanged else ""


def _parents(account: str, tags: Mapping[str, str]) -> tuple[Key, ...]:
    if machines.SCALING_GROUP_TAG not in tags:
        return ()
    scaling_group = Key(account, ScalingGroups.kind, tags[machines.SCALING_GROUP_TAG])
    return tuple(filter(None, (scaling_group, node_group_of(account, tags))))


def _is_older(last: Workload, launched: float, state: str) -> bool:
    """Whether a read lags the last one. Each start has a later launch time than the one before."""
    before = last.state.instance.launched
    was_running = last.members[0].life == Life.SERVING
    return state in ("pending", "stopped") and (
        launched < before or (launched == before and was_running and state == "pending")
    )
