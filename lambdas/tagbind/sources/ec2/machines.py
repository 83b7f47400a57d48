"""EC2 instances as members, whichever workload they belong to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

from botocore.exceptions import ClientError

from tagbind.aws.clients import Clients
from tagbind.aws.errors import THROTTLES, code
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.model import Address, Life, Member, Note
from tagbind.core.tags.keys import TagKeys
from tagbind.sources.ec2.by_id import read_by_id
from tagbind.sources.source import Permission

if TYPE_CHECKING:
    from types_boto3_ec2.type_defs import InstanceTypeDef

KIND = "instance"
PERMISSIONS = (Permission("ec2:DescribeInstances"),)
FILTER_VALUES = 200
SCALING_GROUP_TAG = "aws:autoscaling:groupName"
SPOT, HIBERNATING, TERMINATED = "being reclaimed by Spot", "being hibernated by Spot", "terminated"
# Seconds from a Spot warning to the instance's end. A hibernation starts at once.
_SPOT_NOTICE = 120
_STATES = {"stopping": "stopped", "shutting-down": TERMINATED}
# An event's time and a launch time come from different clocks.
_CLOCK_SKEW = 60


def read(clients: Clients, ids: Iterable[str]) -> dict[str, InstanceTypeDef]:
    """Leaves out those that EC2 does not know. Raises if any is in a disrupted zone."""

    def call(batch: list[str]) -> Iterator[InstanceTypeDef]:
        for page in clients.ec2.get_paginator("describe_instances").paginate(InstanceIds=batch):
            for reservation in page["Reservations"]:
                yield from reservation["Instances"]

    return {instance["InstanceId"]: instance for instance in read_by_id(call, ids)}


def read_by_zone(
    clients: Clients, zones: Mapping[str, str]
) -> tuple[dict[str, InstanceTypeDef], set[str]]:
    """The instances, given each one's zone, and the ids in zones for which EC2 cannot answer.

    Raises if no zone answers.
    """
    try:
        return read(clients, zones), set()
    except ClientError as error:
        if code(error) in THROTTLES or len(set(zones.values())) == 1:
            raise
        found: dict[str, InstanceTypeDef] = {}
        unanswered = set(zones)
        for zone in sorted(set(zones.values())):
            ids = {id for id in zones if zones[id] == zone}
            with suppress(ClientError):
                found |= read(clients, ids)
                unanswered -= ids
        if len(unanswered) == len(zones):
            raise
        return found, unanswered


def describe(clients: Clients, name: str, values: Sequence[str]) -> dict[str, InstanceTypeDef]:
    """Searches by a filter. That may hide managed instances, so `read` those whose id is known."""
    return {
        instance["InstanceId"]: instance
        for batch in chunks(values, FILTER_VALUES)
        for page in clients.ec2.get_paginator("describe_instances").paginate(
            Filters=[{"Name": name, "Values": literal(batch)}], PaginationConfig={"PageSize": 1000}
        )
        for reservation in page["Reservations"]
        for instance in reservation["Instances"]
    }


def literal(values: Iterable[str]) -> list[str]:
    """EC2 filters read `*` and `?` as wildcards."""
    return [re.sub(r"([\\*?])", r"\\\1", value) for value in values]


def state_of(instance: InstanceTypeDef) -> str:
    return _STATES.get(instance["State"]["Name"], instance["State"]["Name"])


def notes_of(instance: InstanceTypeDef, notes: Mapping[str, Note]) -> dict[str, Note]:
    """The instance's final event, if it still applies. A Spot warning ends with a new start."""
    id = instance["InstanceId"]
    if (note := notes.get(id)) is None or not note.final:
        return {}
    if note.fact != TERMINATED and state_of(instance) == "stopped":
        return {}
    # A Spot warning must not be lost to a skewed clock: no later read would show it.
    skew = _CLOCK_SKEW if note.fact != TERMINATED else 0
    return {id: note} if instance["LaunchTime"].timestamp() < note.at + skew else {}


def after_event(member: Member, note: Note) -> Member:
    if note.fact == TERMINATED and member.life == Life.SERVING and note.at < member.since:
        return member  # It was first seen running after it supposedly ended. Let a read decide.
    if note.fact == SPOT:
        return replace(member, life=Life.LEAVING, state=SPOT, ends_at=note.at + _SPOT_NOTICE)
    return replace(member, life=Life.OUT, state=note.fact)


def member(
    instance: InstanceTypeDef, keys: TagKeys, notes: Mapping[str, Note], last: Member | None = None
) -> Member:
    id, state = instance["InstanceId"], state_of(instance)
    read = Member(
        id,
        addresses=tuple(_addresses(instance, last)),
        vpc=instance.get("VpcId", ""),
        life=Life.SERVING if state == "running" else Life.OUT,
        state="" if state == "running" else state,
        drain=tag_map(instance.get("Tags")).get(keys.drain),
    )
    note = notes_of(instance, notes).get(id)
    return after_event(read, note) if note and read.life == Life.SERVING else read


def interface_addresses(
    interface: Mapping[str, Any], last: Member | None, slot: str = ""
) -> Iterator[Address]:
    if ipv4 := interface.get("PrivateIpAddress"):
        yield Address(ipv4, slot=slot)
    if every := interface.get("Ipv6Addresses"):
        primary = {str(ip_address(v6["Ipv6Address"])): v6.get("IsPrimaryIpv6") for v6 in every}
        used = {address.value for address in last.addresses} if last else set()
        # The address in use stays while the interface has it. Failing that, the primary one.
        best = min(primary, key=lambda value: (value not in used, not primary[value], value))
        yield Address(best, family="ipv6", slot=slot)


def _addresses(instance: InstanceTypeDef, last: Member | None) -> Iterator[Address]:
    interfaces = {
        interface["Attachment"]["DeviceIndex"]: interface
        for interface in instance.get("NetworkInterfaces", [])
        if not interface["Attachment"].get("NetworkCardIndex")
    }
    for index, interface in sorted(interfaces.items()):
        yield from interface_addresses(interface, last, str(index or ""))
        if index == 0 and interface.get("PrivateIpAddress"):
            yield Address(instance["InstanceId"], "instance")
        if index == 0 and any(v6.get("IsPrimaryIpv6") for v6 in interface.get("Ipv6Addresses", [])):
            yield Address(instance["InstanceId"], "instance", "ipv6")
