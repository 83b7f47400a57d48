"""Where an ECS task can be reached, in each network mode: its addresses and its ports."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

from tagbind.aws.clients import Clients
from tagbind.aws.shapes import tag_map
from tagbind.core.model import Address, Life, Member, Port
from tagbind.core.tags.keys import TagKeys
from tagbind.sources.ecs.hosts import OUTSIDE, Hosts

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import TaskTypeDef

_CACHED = 4096


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    mode: str
    ports: tuple[Port, ...]
    has_health_check: bool
    has_selector: bool

    def types(self, launch_type: str | None) -> tuple[str, ...]:
        return ("ip",) if self.mode == "awsvpc" or launch_type == "EXTERNAL" else ("instance", "ip")


class Containers:
    """Caches what never changes: a revision, and a subnet's VPC."""

    def __init__(self, clients: Clients, keys: TagKeys) -> None:
        self._clients = clients
        self._keys = keys
        self._hosts = Hosts(clients, keys)
        self.definition = lru_cache(_CACHED)(self._definition)
        self._vpc_of = lru_cache(_CACHED)(self._vpc)

    def place(
        self, cluster: str, tasks: Sequence[TaskTypeDef], last: Mapping[str, Member]
    ) -> Iterator[Member]:
        """A member for each task. One that was placed before stays where it was."""
        fresh = [task for task in tasks if not _is_placed(last.get(task_id(task)))]
        hosted = [t for t in fresh if self.definition(t["taskDefinitionArn"]).mode != "awsvpc"]
        zones = {t.get("containerInstanceArn", ""): t.get("availabilityZone", "") for t in hosted}
        hosts = self._hosts.read(cluster, {arn: zone for arn, zone in zones.items() if arn})
        for task in tasks:
            id, drain = task_id(task), tag_map(task.get("tags")).get(self._keys.drain)
            if _is_placed(old := last.get(id)) and old:
                yield Member(id, old.addresses, old.vpc, drain=drain, ports=old.ports)
                continue
            definition = self.definition(task["taskDefinitionArn"])
            if definition.mode == "awsvpc":
                where = self._interface(task)
            else:
                # A host that a reply leaves out is in doubt, not gone: its task is still running.
                where = hosts.get(task.get("containerInstanceArn", ""), old or Member(""))
            ports = _bound(task, definition) if definition.mode == "bridge" else definition.ports
            member = Member(id, where.addresses, where.vpc, drain=drain, ports=tuple(ports))
            unusable = where.life == Life.OUT and not where.addresses and where.vpc == OUTSIDE
            yield replace(member, life=Life.OUT, state=where.state) if unusable else member

    def _definition(self, arn: str) -> Definition:
        reply = self._clients.ecs.describe_task_definition(taskDefinition=arn, include=["TAGS"])
        containers = reply["taskDefinition"]["containerDefinitions"]
        return Definition(
            name=arn.rpartition("/")[2],
            mode=reply["taskDefinition"].get("networkMode") or "bridge",
            ports=tuple(
                _port(container["name"], mapping)
                for container in containers
                for mapping in container.get("portMappings", [])
            ),
            has_health_check=any(
                c.get("healthCheck") and c.get("essential", True) for c in containers
            ),
            has_selector=self._keys.select in tag_map(reply.get("tags")),
        )

    def _interface(self, task: TaskTypeDef) -> Member:
        for attachment in task.get("attachments", []):
            details = {
                pair["name"]: pair.get("value", "") for pair in attachment.get("details", [])
            }
            if attachment["type"] == "ElasticNetworkInterface" and "subnetId" in details:
                ipv6 = details.get("ipv6Address") or next(_container_ipv6(task), "")
                addresses = (
                    Address(str(ip_address(value)), family=family)
                    for family, value in (
                        ("ipv4", details.get("privateIPv4Address")),
                        ("ipv6", ipv6),
                    )
                    if value
                )
                return Member("", tuple(addresses), self._vpc_of(details["subnetId"]))
        return Member("")

    def _vpc(self, subnet: str) -> str:
        return self._clients.ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["VpcId"]


def task_id(task: Mapping[str, Any]) -> str:
    return str(task["taskArn"]).rpartition("/")[2]


def _is_placed(member: Member | None) -> bool:
    return bool(member and member.addresses and member.ports and member.vpc != OUTSIDE)


def _container_ipv6(task: TaskTypeDef) -> Iterator[str]:
    for container in task.get("containers", []):
        yield from filter(
            None, (i.get("ipv6Address") for i in container.get("networkInterfaces", []))
        )


def _port(container: str, mapping: Mapping[str, Any]) -> Port:
    first, _, last = str(mapping.get("containerPortRange") or mapping["containerPort"]).partition(
        "-"
    )
    protocol = mapping.get("protocol") or "tcp"
    return Port(
        container, int(first), int(last or first), int(first), protocol, mapping.get("name", "")
    )


def _bound(task: TaskTypeDef, definition: Definition) -> Iterable[Port]:
    """Bridge mode's host ports. Only the definition has their names."""
    names = {(p.container, p.first, p.protocol): p.name for p in definition.ports}
    ports = set()
    for container in task.get("containers", []):
        bindings = container.get("networkBindings", [])
        # Docker binds each port again for IPv6, sometimes to another host port.
        for binding in [b for b in bindings if ":" not in b.get("bindIP", "")] or bindings:
            port = _port(container["name"], binding)
            host = int(
                str(binding.get("hostPortRange") or binding.get("hostPort", 0)).partition("-")[0]
            )
            name = names.get((port.container, port.first, port.protocol), "")
            if host:
                ports.add(replace(port, host=host, name=name))
    return sorted(ports, key=lambda port: (port.container, port.first, port.protocol, port.host))
