"""Which groups a binding matches, and why the others are near misses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tagbind.core.findings import Code, Finding
from tagbind.core.model import Address, Group, Member, Workload
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.selectors import KEYWORD_TERMS, OPTIONS, Binding, Selector, Tagged, Term


class Catalog:
    """Target groups, indexed so that a selector meets only those that could satisfy it."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self.groups = {group.arn: group for group in groups}
        self._by_term: dict[Term, list[Group]] = defaultdict(list)
        self._by_host: dict[str, list[Group]] = defaultdict(list)
        for group in self.groups.values():
            self._by_term[Term("name", group.name)].append(group)
            self._by_term[Term("account", group.key.account)].append(group)
            for key, value in group.tags.items():
                self._by_term[Term("has", key)].append(group)
                self._by_term[Term("=", key, value)].append(group)
            for host in {name.host for name in group.policy.names}:
                self._by_host[host].append(group)

    def select(self, selector: Selector, own: Tagged) -> list[Group]:
        terms = (
            Term("=", term.key, own.tags.get(term.key, "")) if term.test == "same" else term
            for term in selector.terms
        )
        fewest = min((self._by_term.get(term, []) for term in terms), key=len)
        return [group for group in fewest if selector.holds(own, group)]

    def naming(self, host: str) -> list[Group]:
        return self._by_host.get(host, [])


@dataclass(frozen=True, slots=True)
class Match:
    groups: tuple[Group, ...]
    near_misses: tuple[Finding, ...]


def match(workload: Workload, binding: Binding, catalog: Catalog, keys: TagKeys) -> Match:
    verdicts = [
        (group, misfit(workload, binding, group, keys))
        for group in sorted(catalog.select(binding.selector, workload), key=lambda g: g.arn)
    ]
    return Match(
        groups=tuple(group for group, finding in verdicts if finding is None),
        near_misses=tuple(finding for _, finding in verdicts if finding),
    )


def consents(group: Group, workload: Workload) -> bool:
    """Whether the group lets tagbind add this workload's members."""
    if not group.policy.opted_in or group.arn in workload.native:
        return False
    return bool(workload.host) or any(s.admits(group, workload) for s in group.policy.accept)


def misfit(workload: Workload, binding: Binding, group: Group, keys: TagKeys) -> Finding | None:
    """The first reason why a selected group is no match, if there is one."""
    name = workload.name

    def miss(code: Code, why: str, fix: str) -> Finding:
        return Finding(code, name, f"{name} cannot join {group.name}: {why}.", fix)

    if not group.policy.opted_in:
        fix = f"Tag {group.name} with {keys.accept}, set to any or to a selector."
        return miss(Code.NOT_OPTED_IN, f"the group has no {keys.accept} tag", fix)
    if group.arn in workload.native:
        fix = "Nothing, or migrate through a second group."
        return miss(Code.FOREIGN, "it is attached there natively, so the group is left to AWS", fix)
    account = workload.key.account
    crosses = account != group.key.account
    if crosses and "ip" not in workload.types:
        why = f"it is in account {account}, and ELB takes this kind of target only from its own"
        return miss(Code.TYPE_MISMATCH, why, "Use a target group in the same account.")
    if crosses and group.type != "ip":
        why = f"it is in account {account}, and only an ip group takes another account's targets"
        return miss(Code.TYPE_MISMATCH, why, "Use a group with target type ip.")
    if crosses and not consents(group, workload):
        why = "the group accepts another account only by an account: term, and none holds for it"
        fix = f"Give {keys.accept} on {group.name} a selector with account:{account}."
        return miss(Code.NOT_ACCEPTED, why, fix)
    if not consents(group, workload):
        fix = f"Change {keys.accept} on {group.name}, or the tags of {name}."
        return miss(Code.NOT_ACCEPTED, f"the group accepts only {group.policy.accept_text!r}", fix)
    if "QUIC" in group.protocol:
        fix = "Register QUIC targets yourself."
        return miss(Code.UNSUPPORTED, "each QUIC target needs a server id of its own", fix)
    types = ("ip",) if binding.slot.isdigit() and binding.eni else workload.types
    if group.type not in types:
        fix = f"Use a group with target type {' or '.join(types)}."
        return miss(Code.TYPE_MISMATCH, f"the group's target type is {group.type}", fix)
    placed = [member for member in workload.members if member.addresses]
    if placed and not any(addresses_for(member, group) for member in placed):
        needs = "primary " * (group.type == "instance") + group.family.replace("ip", "IP")
        fix = "Give it one, or use a group of the other address family."
        return miss(Code.TYPE_MISMATCH, f"it has no {needs} address", fix)
    vpcs = {member.vpc for member in placed} or {workload.vpc}
    if not any(reaches(group, binding, vpc) for vpc in vpcs):
        why = f"it is in {min(vpcs)} and the group is in {group.vpc}"
        return miss(Code.VPC_MISMATCH, why, VPC_FIX)
    return None


VPC_FIX = "Use a group in the same VPC, or an ip group with vpc:any in the selector."


def reaches(group: Group, binding: Binding, vpc: str) -> bool:
    return vpc in ("", group.vpc) or (group.type == "ip" and binding.vpc == "any")


def addresses_for(member: Member, group: Group) -> Sequence[Address]:
    return [a for a in member.addresses if a.type == group.type and a.family == group.family]


def no_match(workload: Workload, binding: Binding, keys: TagKeys) -> Finding:
    fix = f"Tag a target group to fit and give it {keys.accept}, or correct the selector."
    for term in binding.selector.terms:
        if term.test == "=" and term.key.casefold() in (*OPTIONS, *KEYWORD_TERMS):
            fix = f"Did you mean {term.key.casefold()}:{term.value}? With '=' it asks for a tag."
        elif term.test == "same" and term.key not in workload.tags:
            fix = f"Tag {workload.name} with {term.key!r}, which {term} compares."
        elif "=" in term.value or "+" in term.key + term.value:
            fix = "Put a space between terms, and a space on each side of '+'."
        elif " " in term.value and sum(t.test == "=" for t in binding.selector.terms) > 1:
            fix = f"If {term.value!r} runs into a key with a space, put that key's term first."
    message = f"No opted-in target group matches {str(binding.selector)!r}, from {workload.name}."
    return Finding(Code.NO_MATCH, workload.name, message, fix)
