"""From a database's endpoints to its addresses, followed through failovers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from tagbind.core.model import Address, Life, Member, Note, SourceState, Workload
from tagbind.core.model.states import DatabaseState
from tagbind.core.plan.desired import is_private
from tagbind.key import Key
from tagbind.sources.dns import answers, resolver
from tagbind.sources.ec2 import interfaces
from tagbind.sources.source import Permission, Source, Subject

# RDS announces a failover before DNS shows it, so an event starts a watch. In seconds.
_WATCH_FOR, _WATCH_EVERY = 120, 5
# RDS answers a malformed name with an error, and not with "no such database".
_NAME = re.compile(r"[a-z](-?[a-z0-9]){0,62}")


def _follow(
    hosts: DatabaseState, follower: resolver.Follower, known: Sequence[Address]
) -> Iterator[Address]:
    for family in ("ipv4", "ipv6") if hosts.dual_stack else ("ipv4",):
        writers = [a.value for a in known if a.family == family and not a.slot]
        readers = [a.value for a in known if a.family == family and a.slot == "reader"]
        if hosts.writer:
            writers = follower.follow(hosts.writer, family, writers, rotates=False)
        if hosts.reader:
            rotates = bool(hosts.replicas)
            # A promoted replica leaves at once, unless the reader endpoint falls back on it.
            readers = [value for value in readers if not rotates or value not in writers]
            readers = follower.follow(
                hosts.reader, family, readers, rotates=rotates, through=hosts.replicas
            )
        yield from (Address(value, family=family) for value in writers)
        yield from (Address(value, family=family, slot="reader") for value in readers)


class EndpointSource(Source):
    """What the two database sources share."""

    permissions = (
        Permission("ec2:DescribeNetworkInterfaces"),
        Permission("rds:DescribeDBClusters", "cluster:*"),
        Permission("rds:DescribeDBInstances", "db:*"),
        Permission("rds:DescribeDBSubnetGroups", "subgrp:*"),
    )
    service = "rds"
    audit_batch = 1
    resolves = True
    options: ClassVar[tuple[str, ...]]

    def look_up(self, text: str) -> Iterable[Key]:
        return [self.key(text)] if _NAME.fullmatch(text) else []

    def list_changed(self, known: Mapping[Key, Workload]) -> Iterable[Key]:
        return [key for key, workload in known.items() if not workload.copy_of]

    def recheck(self, workload: Workload, now: float) -> float | None:
        if workload.notes:
            return _WATCH_EVERY
        return answers.ask_again_in(workload.state.names)

    def fallback(self, last: Workload, notes: Mapping[str, Note], now: float) -> Workload:
        """What causes a failover may take the RDS API down too, while DNS goes on."""
        if not (hosts := last.state.database).writer:
            return last
        subject = Subject(last.key, last, notes)
        return self._workload(subject, last.tags, hosts, last.vpc, now)

    def _behind(self, known: Sequence[Address], answer: set[str]) -> set[str]:
        """From outside its VPC, a publicly accessible database resolves to its public address."""
        public = sorted(value for value in answer if "." in value and not is_private(value))
        inner = {
            interface.get("Association", {}).get("PublicIp"): interface["PrivateIpAddress"]
            for interface in interfaces.describe(self.clients, "association.public-ip", public)
            if interface.get("RequesterManaged")
        }
        values = {inner.get(value, value) for value in answer}
        # A public address that no interface has, as while that setting changes, supersedes nothing.
        return values - set(public) if any(is_private(a.value) for a in known) else values

    def _workload(
        self, subject: Subject, tags: Mapping[str, str], hosts: DatabaseState, vpc: str, now: float
    ) -> Workload:
        name = subject.key.id
        follower = resolver.Follower(
            name, self.settings, self.clients.meter, subject.state.names, now
        )
        # A cluster is also given the events of its instances. Only the latest matters.
        follower.last_event = max((note.at for note in subject.notes.values()), default=0)
        watched = now < follower.last_event + _WATCH_FOR
        known = subject.addresses
        follower.translate = partial(self._behind, known)
        addresses = tuple(_follow(hosts, follower, known))
        # With no VPC to vouch for it, a public address is judged by the group's subnets.
        private = all(a.family == "ipv6" or is_private(a.value) for a in addresses)
        member = Member(name, addresses, vpc if private else "")
        if not addresses:
            member = replace(member, life=Life.OUT, state="not resolving")
        return Workload(
            subject.key,
            name,
            tags,
            types=("ip",),
            options=self.options,
            members=(member,),
            vpc=vpc,
            exclusive=True,
            notes={name: Note(follower.last_event)} if watched else {},
            state=SourceState(database=hosts, names=follower.states),
            findings=tuple(follower.findings),
        )
