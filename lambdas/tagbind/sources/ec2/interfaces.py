"""Network interfaces, and the interface VPC endpoints that are made of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tagbind.aws.clients import Clients
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Life, Member, Workload
from tagbind.core.tags.keys import TagKeys
from tagbind.key import Key
from tagbind.sources.ec2 import machines
from tagbind.sources.ec2.by_id import IDS_PER_CALL, read_by_id
from tagbind.sources.source import Permission, Source, Subject

if TYPE_CHECKING:
    from types_boto3_ec2.type_defs import NetworkInterfaceTypeDef, VpcEndpointTypeDef

_TYPES, _OPTIONS = ("ip",), ("port", "vpc")
_PERMISSIONS = (
    *machines.PERMISSIONS,
    Permission("ec2:DescribeNetworkInterfaces"),
    Permission("ec2:DescribeVpcEndpoints"),
)


class Interfaces(Source):
    kind = "interface"
    resource = ("ec2", "network-interface")
    title = "interface"
    id_pattern = "eni-[0-9a-f]{8,17}"
    permissions = _PERMISSIONS
    service = "ec2"
    shares_job = True
    batch = audit_batch = IDS_PER_CALL

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        found = _interfaces(self.clients, [subject.key.id for subject in subjects])
        owners = self._tagged_owners(
            [each for each in found.values() if self.keys.select in tag_map(each.get("TagSet"))]
        )
        last = {id: member for subject in subjects for id, member in subject.members.items()}
        for id, interface in found.items():
            owner = owners.get(id, "")
            kind = machines.KIND if owner.startswith("i-") else Endpoints.kind
            yield Workload(
                self.key(id),
                id,
                tag_map(interface.get("TagSet")),
                _TYPES,
                _OPTIONS,
                members=(_member(interface, self.keys, last.get(id)),),
                parents=(Key(self.account, kind, owner),) if owner else (),
                copy_of=owner,
            )

    def _tagged_owners(self, interfaces: Sequence[NetworkInterfaceTypeDef]) -> dict[str, str]:
        """For each interface whose instance or endpoint has a selector too, that owner's id."""
        attached = {
            i["NetworkInterfaceId"]: i.get("Attachment", {}).get("InstanceId") for i in interfaces
        }
        instances = machines.read(self.clients, filter(None, attached.values()))
        owners = {
            id: host
            for id, host in attached.items()
            if host in instances and self.keys.select in tag_map(instances[host].get("Tags"))
        }
        if not all(attached.values()):
            for endpoint in _endpoints(self.clients, "tag-key", [self.keys.select]):
                owners |= dict.fromkeys(
                    endpoint.get("NetworkInterfaceIds", []), endpoint["VpcEndpointId"]
                )
        return owners


class Endpoints(Source):
    kind = "endpoint"
    resource = ("ec2", "vpc-endpoint")
    title = "endpoint"
    id_pattern = "vpce-[0-9a-f]{8,17}"
    permissions = _PERMISSIONS
    service = "ec2"
    shares_job = True
    batch = audit_batch = machines.FILTER_VALUES
    has_parts = rereads_losses = True

    def parts(self, workload: Workload) -> Iterable[Key]:
        return [Key(self.account, Interfaces.kind, member.id) for member in workload.members]

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        by_id = {subject.key.id: subject for subject in subjects}
        endpoints = _endpoints(self.clients, "vpc-endpoint-id", list(by_id))
        found = _interfaces(self.clients, [*e.get("NetworkInterfaceIds", []) for e in endpoints])
        for endpoint in endpoints:
            id, state = endpoint["VpcEndpointId"], endpoint["State"].lower()
            subject, tags = by_id[id], tag_map(endpoint.get("Tags"))
            if (flavour := endpoint.get("VpcEndpointType", "Gateway")) != "Interface":
                message = f"{id} is a {flavour} endpoint, which cannot be a target."
                finding = Finding(Code.UNSUPPORTED, id, message, "Use an interface endpoint.")
                yield Workload(subject.key, id, tags, findings=(finding,))
                continue
            members, last = [], subject.members
            for interface in sorted(endpoint.get("NetworkInterfaceIds", [])):
                # An endpoint is `pending` again while it is modified, and serves all the while.
                if state == "available" or (state == "pending" and interface in last):
                    if interface in found:
                        member = _member(found[interface], self.keys, last.get(interface))
                        members.append(replace(member, life=Life.SERVING, state=""))
                    elif interface in last:
                        members.append(last[interface])
            waiting = Finding(
                Code.NOT_READY, id, f"{id} is {state}, with no interface ready.", "Wait for it."
            )
            yield Workload(
                subject.key,
                id,
                tags,
                _TYPES,
                _OPTIONS,
                tuple(members),
                endpoint["VpcId"],
                gone=state in ("deleting", "deleted"),
                findings=() if members else (waiting,),
            )


def describe(clients: Clients, name: str, values: Sequence[str]) -> list[NetworkInterfaceTypeDef]:
    return [
        *page["NetworkInterfaces"]
        for batch in chunks(values, machines.FILTER_VALUES)
        for page in clients.ec2.get_paginator("describe_network_interfaces").paginate(
            Filters=[{"Name": name, "Values": machines.literal(batch)}],
            PaginationConfig={"PageSize": 1000},
        )
    ]


def _interfaces(clients: Clients, ids: Sequence[str]) -> dict[str, NetworkInterfaceTypeDef]:
    def call(batch: list[str]) -> Iterator[NetworkInterfaceTypeDef]:
        paginator = clients.ec2.get_paginator("describe_network_interfaces")
        for page in paginator.paginate(NetworkInterfaceIds=batch):
            yield from page["NetworkInterfaces"]

    return {interface["NetworkInterfaceId"]: interface for interface in read_by_id(call, ids)}


def _endpoints(clients: Clients, name: str, values: Sequence[str]) -> list[VpcEndpointTypeDef]:
    pages = clients.ec2.get_paginator("describe_vpc_endpoints").paginate(
        Filters=[{"Name": name, "Values": machines.literal(values)}]
    )
    return [*page["VpcEndpoints"] for page in pages]


def _member(interface: NetworkInterfaceTypeDef, keys: TagKeys, last: Member | None) -> Member:
    in_use = interface["Status"] == "in-use"
    return Member(
        interface["NetworkInterfaceId"],
        tuple(machines.interface_addresses(interface, last)),
        interface["VpcId"],
        life=Life.SERVING if in_use else Life.OUT,
        state="" if in_use else "not attached to anything",
        drain=tag_map(interface.get("TagSet")).get(keys.drain),
    )
