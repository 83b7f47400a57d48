"""Reads target groups from ELB. A group is left out only when ELB says it does not exist."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from tagbind.aws.clients import Clients
from tagbind.aws.errors import is_gone, is_malformed, unless_gone
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.model import Group, Health, Target
from tagbind.core.model.groups import Attributes
from tagbind.core.plan.desired import Network
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.policy import read_policy

if TYPE_CHECKING:
    from types_boto3_elbv2.type_defs import TargetGroupTypeDef

ARNS_PER_CALL = 20
_GROUPS_PER_PAGE = 400
# ELB answers a malformed name with an error, and not with "no such group".
_NAME = re.compile(r"(?!-)[A-Za-z0-9-]{1,32}(?<!-)")


class Groups:
    def __init__(self, clients: Clients, keys: TagKeys) -> None:
        self._clients = clients
        self._keys = keys

    def read(self, arns: Collection[str], known: Mapping[str, Group]) -> dict[str, Group]:
        """The groups in full. `known` supplies the last good value of an invalid tag."""
        return self.with_tags(self.describe(arns), known)

    def describe(self, arns: Collection[str] | None = None) -> list[Group]:
        """Those groups, or all of the Region's, without their tags."""
        if arns is not None and not arns:
            return []
        elb = self._clients.elb
        if arns and len(arns) <= ARNS_PER_CALL:
            try:
                reply = elb.describe_target_groups(TargetGroupArns=list(arns))
                return [_group(found) for found in reply["TargetGroups"]]
            except ClientError as error:
                if is_gone(error) and len(arns) == 1:
                    return []
                if not (is_gone(error) or is_malformed(error)):
                    raise
        # One deleted or malformed ARN fails a whole call, while 3,000 groups list in eight calls.
        wanted = None if arns is None else set(arns)
        pages = elb.get_paginator("describe_target_groups").paginate(
            PaginationConfig={"PageSize": _GROUPS_PER_PAGE}
        )
        groups = (_group(found) for page in pages for found in page["TargetGroups"])
        return [group for group in groups if wanted is None or group.arn in wanted]

    def named(self, name: str) -> list[str]:
        """The ARN of the group with that name, if there is one."""
        return self._arns(Names=[name]) if _NAME.fullmatch(name) else []

    def behind(self, arn: str) -> list[str]:
        """The ARNs of a load balancer's groups. Anything else has none."""
        return self._arns(LoadBalancerArn=arn) if ":loadbalancer/" in arn else []

    def _arns(self, **request: Any) -> list[str]:
        with unless_gone():
            pages = self._clients.elb.get_paginator("describe_target_groups").paginate(**request)
            return [group["TargetGroupArn"] for page in pages for group in page["TargetGroups"]]
        return []

    def with_tags(self, groups: Sequence[Group], known: Mapping[str, Group]) -> dict[str, Group]:
        tags: dict[str, dict[str, str]] = {}
        for batch in chunks([group.arn for group in groups], ARNS_PER_CALL):
            tags |= self._tags(batch)
        tagged = {}
        for group in groups:
            if group.arn in tags:
                last = known[group.arn].policy if group.arn in known else None
                policy = read_policy(group.name, tags[group.arn], self._keys, last)
                tagged[group.arn] = replace(group, tags=tags[group.arn], policy=policy)
        return tagged

    def _tags(self, arns: list[str]) -> dict[str, dict[str, str]]:
        with unless_gone():
            reply = self._clients.elb.describe_tags(ResourceArns=arns)
            found = {d["ResourceArn"]: tag_map(d.get("Tags")) for d in reply["TagDescriptions"]}
            return {arn: found.get(arn, {}) for arn in arns}
        if len(arns) == 1:
            return {}
        half = len(arns) // 2
        return self._tags(arns[:half]) | self._tags(arns[half:])

    def health(self, arn: str) -> dict[Target, Health]:
        reply = self._clients.elb.describe_target_health(TargetGroupArn=arn)
        health = {}
        for row in reply["TargetHealthDescriptions"]:
            target, state = row["Target"], row["TargetHealth"]
            id, zone = target["Id"], target.get("AvailabilityZone", "")
            if ":" in id and not id.startswith("arn:"):
                id = str(ip_address(id))
            port = None if ":function:" in id else target.get("Port")
            health[Target(id, port, zone)] = Health(state["State"], state.get("Reason", ""))
        return health

    def attributes(self, arn: str) -> Attributes:
        reply = self._clients.elb.describe_target_group_attributes(TargetGroupArn=arn)
        values = tag_map(reply["Attributes"])
        # A `lambda` group has neither attribute, and only an ALB's group has a slow start.
        return Attributes(
            delay=int(values.get("deregistration_delay.timeout_seconds", 0)),
            slow_start=int(values.get("slow_start.duration_seconds", 0)),
        )

    def subnets(self, vpc: str) -> tuple[Network, ...]:
        pages = self._clients.ec2.get_paginator("describe_subnets").paginate(
            Filters=[{"Name": "vpc-id", "Values": [vpc]}]
        )
        blocks = []
        for subnet in (*page["Subnets"] for page in pages):
            blocks.append(subnet.get("CidrBlock"))
            blocks += [v6["Ipv6CidrBlock"] for v6 in subnet.get("Ipv6CidrBlockAssociationSet", [])]
        return tuple(ip_network(block, strict=False) for block in blocks if block)


def _group(found: TargetGroupTypeDef) -> Group:
    is_lambda = found.get("TargetType") == "lambda"
    return Group(
        arn=found["TargetGroupArn"],
        type=found.get("TargetType", "instance"),
        port=None if is_lambda else found.get("Port"),
        protocol=found.get("Protocol", ""),
        vpc=found.get("VpcId", ""),
        family=found.get("IpAddressType", "ipv4"),
        in_use=bool(found.get("LoadBalancerArns")),
    )
