"""Auto Scaling's reads of its groups and their instances."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from tagbind.aws.clients import Clients
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.model.records import digest

if TYPE_CHECKING:
    from types_boto3_autoscaling.type_defs import AutoScalingGroupTypeDef

GROUPS_PER_CALL, INSTANCES_PER_CALL = 100, 50
ADD_TO_LOAD_BALANCER = "AddToLoadBalancer"


class Listed(NamedTuple):
    """One instance, as Auto Scaling lists it."""

    group: str = ""
    state: str = ""  # Its lifecycle state. Empty: it is not listed.
    zone: str = ""


@dataclass(frozen=True, slots=True)
class ScalingGroup:
    name: str
    desired: int
    tags: Mapping[str, str]
    propagated: Mapping[str, str]  # The tags that it copies to each instance that it launches.
    native: tuple[str, ...]
    admits: bool  # False while its AddToLoadBalancer process is suspended.
    has_warm_pool: bool
    instances: Mapping[str, Listed]  # Those in its warm pool are not among them.


def by_name(
    clients: Clients, names: Iterable[str], *, instances: bool = True
) -> dict[str, ScalingGroup]:
    return {
        group.name: group
        for batch in chunks(sorted(set(names)), GROUPS_PER_CALL)
        for group in _describe(clients, AutoScalingGroupNames=batch, IncludeInstances=instances)
    }


def tagged(clients: Clients, key: str) -> list[ScalingGroup]:
    return _describe(clients, Filters=[{"Name": "tag-key", "Values": [key]}])


def instances_by_id(clients: Clients, ids: Collection[str]) -> dict[str, Listed]:
    pages = clients.autoscaling.get_paginator("describe_auto_scaling_instances")
    return {
        each["InstanceId"]: _listed(each["AutoScalingGroupName"], each)
        for batch in chunks(sorted(ids), INSTANCES_PER_CALL)
        for page in pages.paginate(InstanceIds=batch)
        for each in page["AutoScalingInstances"]
    }


def warm_pool(clients: Clients, group: str) -> dict[str, Listed]:
    pages = clients.autoscaling.get_paginator("describe_warm_pool")
    return {
        each["InstanceId"]: _listed(group, each)
        for page in pages.paginate(AutoScalingGroupName=group)
        for each in page.get("Instances", [])
    }


def instances_of(groups: Iterable[ScalingGroup]) -> dict[str, Listed]:
    return {id: listed for group in groups for id, listed in group.instances.items()}


def fingerprint(groups: Iterable[ScalingGroup], instances: Mapping[str, Listed]) -> str:
    """Changes whenever a read of these groups would come out differently on Auto Scaling's side."""
    settings = [
        (g.name, g.desired, sorted(g.tags.items()), sorted(g.propagated), g.native, g.admits)
        for g in groups
    ]
    return digest(sorted(settings), sorted((id, each.state) for id, each in instances.items()))


def _describe(clients: Clients, **request: Any) -> list[ScalingGroup]:
    pages = clients.autoscaling.get_paginator("describe_auto_scaling_groups").paginate(
        **request, PaginationConfig={"PageSize": GROUPS_PER_CALL}
    )
    return [_group(found) for page in pages for found in page["AutoScalingGroups"]]


def _group(found: AutoScalingGroupTypeDef) -> ScalingGroup:
    name, tags = found["AutoScalingGroupName"], found.get("Tags", [])
    suspended = {process.get("ProcessName") for process in found.get("SuspendedProcesses", [])}
    return ScalingGroup(
        name,
        found["DesiredCapacity"],
        tags=tag_map(tags),
        propagated=tag_map([tag for tag in tags if tag.get("PropagateAtLaunch")]),
        native=tuple(sorted(found.get("TargetGroupARNs", []))),
        admits=ADD_TO_LOAD_BALANCER not in suspended,
        has_warm_pool=bool(found.get("WarmPoolConfiguration")),
        instances={each["InstanceId"]: _listed(name, each) for each in found.get("Instances", [])},
    )


def _listed(group: str, instance: Mapping[str, Any]) -> Listed:
    return Listed(group, instance["LifecycleState"], instance.get("AvailabilityZone", ""))
