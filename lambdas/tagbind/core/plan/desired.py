"""From one link to the targets that it wants in its group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from tagbind.core.binding.matching import VPC_FIX, addresses_for, reaches
from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import ABSENT, Group, Health, Life, Member, Target
from tagbind.core.model.groups import PROBABLY_OUTSIDE
from tagbind.core.model.records import Link, Record
from tagbind.core.plan.ports import PortError, host_port

type Network = IPv4Network | IPv6Network
_PRIVATE = [
    ip_network(block)
    for block in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
]


@dataclass(frozen=True, slots=True)
class ObservedGroup:
    """A group, with what was read about it just now."""

    group: Group
    health: Mapping[Target, Health]
    subnets: tuple[Network, ...] | None = None  # Of its VPC. None: not needed, or unreadable.
    # Whether ELB lists a load balancer for it. None: not asked, as its targets' health shows it.
    attached: bool | None = None

    def of(self, target: Target) -> Health:
        return self.health.get(target, ABSENT)

    @property
    def in_use(self) -> bool:
        """Whether a load balancer uses it. Its targets' health is newer than its description."""
        if self.is_checked:
            return True
        if self.attached is not None:
            return self.attached
        return self.group.in_use and not any(health.idle for health in self.health.values())

    @property
    def is_checked(self) -> bool:
        """Whether some target shows that a load balancer is there."""
        return any(h.registered and h.state != "unused" for h in self.health.values())


@dataclass(frozen=True, slots=True)
class DesiredTarget:
    target: Target
    record: Record
    link: Link
    member: Member
    admit: bool = True  # False: it may stay where it is registered, but may not join.


class _Unfit(Exception):
    def __init__(self, code: Code, why: str, fix: str) -> None:
        super().__init__(code, why, fix)


def is_private(address: str) -> bool:
    return any(ip_address(address) in block for block in _PRIVATE)


def needs_subnets(group: Group, record: Record) -> bool:
    return group.type == "ip" and any(
        member.addresses and member.vpc != group.vpc for member in record.workload.members
    )


def wanted(
    record: Record, link: Link, observed: ObservedGroup
) -> tuple[list[DesiredTarget], list[Finding]]:
    """What the link wants for its serving and leaving members, and why any is left out."""
    workload, group = record.workload, observed.group
    drained = set(record.drained_members)
    wants: list[DesiredTarget] = []
    unfit: dict[tuple[Code, str, str], list[str]] = defaultdict(list)
    for member in workload.members:
        try:
            if record.drained or member.id in drained:
                raise _Unfit(Code.DRAINING, "it is tagged to drain", "Delete the drain tag.")
            if member.life != Life.OUT:
                for target, placed in _targets(member, link, observed):
                    wants.append(DesiredTarget(target, record, link, member, admit=placed))
                    if not placed:
                        why = f"the subnets of {group.vpc} could not be read"
                        unfit[Code.READ_FAILED, why, "Nothing: it is retried."].append(member.id)
            elif workload.is_itself(member.id):
                fix = "Nothing: it joins if it comes into service."
                raise _Unfit(Code.NOT_READY, f"it is {member.state}", fix)
        except _Unfit as reason:
            if member.life != Life.LEAVING:
                unfit[reason.args].append(member.id)
    findings = []
    for (code, why, fix), ids in unfit.items():
        whole = all(map(workload.is_itself, ids))
        who = workload.name if whole else f"{listed(ids, 3)} of {workload.name}"
        message = f"{who} is kept out of {group.name}: {why}."
        findings.append(Finding(code, workload.name, message, fix))
    return wants, findings


def _targets(member: Member, link: Link, observed: ObservedGroup) -> Iterator[tuple[Target, bool]]:
    group, binding = observed.group, link.binding
    if not reaches(group, binding, member.vpc):
        raise _Unfit(Code.VPC_MISMATCH, f"it is in {member.vpc}, not {group.vpc}", VPC_FIX)
    candidates = addresses_for(member, group)
    addresses = [address.value for address in candidates if address.slot == binding.slot]
    if not addresses:
        raise _no_address(link, group, {address.slot for address in candidates})
    port = _port(member, link, group)
    for address in addresses:
        if group.type != "ip" or member.vpc == group.vpc:
            yield Target(address, port), True
        elif observed.subnets is None:
            yield Target(address, port), False
        else:
            yield Target(address, port, _zone(address, member, group, observed.subnets)), True


def _no_address(link: Link, group: Group, slots: set[str]) -> _Unfit:
    binding = link.binding
    if binding.alias:
        why = f"it has no alias {binding.alias} (its aliases: {listed(slots - {''}) or 'none'})"
        return _Unfit(Code.NOT_READY, why, "Create the alias, or correct the selector.")
    if binding.eni:
        why = f"it has no {group.family} address at device index {binding.eni}"
        return _Unfit(Code.NOT_READY, why, "Attach the interface, or correct the selector.")
    why = f"it has no {binding.slot or group.family} address for a group of type {group.type}"
    return _Unfit(Code.NOT_READY, why, "Give it one, or use another group.")


def _port(member: Member, link: Link, group: Group) -> int | None:
    asked = link.binding.port
    if member.ports is not None:
        try:
            return host_port(member.ports, asked, group)
        except PortError as error:
            fix = "Name one with port:NAME, port:CONTAINER/NAME or port:CONTAINER/NUMBER."
            raise _Unfit(Code.PORT_UNRESOLVED, f"the task has {error}", fix) from None
    port = int(asked) if asked else group.port
    if member.listeners is not None and port not in member.listeners:
        why = f"it has no listener on port {port}"
        raise _Unfit(Code.NOT_READY, why, "Add the listener, or name its port with port:NUMBER.")
    return port


def _zone(address: str, member: Member, group: Group, subnets: tuple[Network, ...]) -> str:
    ip = ip_address(address)
    if any(ip in subnet for subnet in subnets):
        if not member.vpc:
            return ""
        why = f"its address falls inside a subnet of {group.vpc}, where it names another host"
        raise _Unfit(Code.VPC_MISMATCH, why, "Use a group in its own VPC, or another address.")
    # A peered VPC's IPv6 addresses are global, so those are trusted when their VPC is known.
    if not is_private(address) and not (ip.version == 6 and member.vpc):
        fix = "Use a name with private addresses. Private zones need tagbind's VPC setting."
        raise _Unfit(Code.UNSUPPORTED, "its address is public", fix)
    return "all" if member.vpc else PROBABLY_OUTSIDE
