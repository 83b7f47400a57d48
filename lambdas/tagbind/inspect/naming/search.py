"""The candidates for a name, by the cheapest question that has an answer.

The table is asked first, and only then the services that might know the name.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from tagbind.aws import tag_index
from tagbind.core.model import GROUP, Workload, group_key
from tagbind.core.tags.hints import nearest
from tagbind.inspect.failures import InspectError
from tagbind.inspect.naming.forms import Name, is_address
from tagbind.inspect.naming.resource import Resource
from tagbind.inspect.reads import Reads
from tagbind.key import Key

NAME_TAG = "Name"


class Search:
    def __init__(self, reads: Reads) -> None:
        self._reads, self._aws, self._app = reads, reads.aws, reads.aws.app
        self._passed_over: set[str] = set()  # Names that the index listed, for `hint`.

    def candidates(self, name: Name) -> list[Resource]:
        if (bare := name.without_port()) != name:
            # The port tells a task from the instance that hosts it.
            return self._in_records(name) or self.candidates(bare)
        if key := name.key(self._aws):
            return self._existing([key]) or self._remembered(
                Name.parse(Resource.of(self._aws, key).name)
            )
        arns = self._app.groups.named(name.qualified) if name.kind in ("", GROUP) else []
        found = [Resource.of(self._aws, group_key(arn)) for arn in arns]
        if name.kind != GROUP:
            found += self._by_name(name) or self._workloads(name, rivals_only=bool(found))
        # `web` may be short for `main/web`, but not where something has just that name.
        return [each for each in found if each.name == name.qualified] or found

    def owner(self, resource: Resource) -> Resource:
        """An instance or task is bound through its group or service, and so may a group be."""
        own, select = self._reads.workloads.get(resource.key), self._app.keys.select
        if not own or not own.parents or (select in own.tags and not own.copy_of):
            return resource

        def binds(parent: Workload) -> tuple[bool, ...]:
            is_stored = bool(self._reads.stored.record(parent.key))
            return select in parent.tags, is_stored, not parent.parents

        if not (parents := list(filter(None, map(self._reads.workload, own.parents)))):
            return resource
        is_member = self._app.sources.of(own.key).can_be_member
        member = own.key.id.rpartition("/")[2] if is_member else ""
        return Resource.of(self._aws, max(reversed(parents), key=binds).key, member)

    def hint(self, text: str) -> str:
        name = Name.parse(text).without_port()
        if is_address(name.text):
            return "If it is a target, no workload that tagbind knows has that address."
        records = self._reads.stored.whole.records.values()
        names = {record.workload.name for record in records} | self._passed_over
        names.update(filter(None, (record.workload.tags.get(NAME_TAG) for record in records)))
        names.update(group.name for group in self._app.groups.describe())
        whole = {each.rpartition("/")[2]: each for each in names} | {each: each for each in names}
        if (close := nearest(name.qualified, whole)) and whole[close] != text:
            return f"Did you mean {whole[close]}?"
        return "Give an ARN, an id, or a name such as CLUSTER/SERVICE."

    def _workloads(self, name: Name, *, rivals_only: bool) -> list[Resource]:
        """With `rivals_only` a group has the name, so nothing that takes long is asked."""
        if not rivals_only and (found := self._in_records(name)):
            return found
        for keys in self._guesses(name, rivals_only=rivals_only):
            if found := self._existing(filter(name.admits, keys)):
                return found
        return []

    def _guesses(self, name: Name, *, rivals_only: bool) -> Iterator[Iterable[Key]]:
        """Each lot is asked for only if the last had nothing."""
        if name.account not in ("", self._app.settings.account):
            return  # Only the deployment can reach a member account.
        sources = name.sources(self._aws)
        yield [*s.look_up(name.text) for s in sources if not s.resource]
        if rivals_only or not sources:
            return
        yield self._indexed(name, {self._app.keys.select: ""})
        yield from (source.look_up(name.text) for source in sources if source.resource)
        yield self._indexed(name, {})
        if re.fullmatch(r"[\w\s.:/=+@-]{1,256}", name.text):  # The index refuses other values.
            listing = tag_index.matching(sources[0].clients, {NAME_TAG: name.text})
            yield [key for arn, _ in listing if (key := self._identify(arn))]

    def _indexed(self, name: Name, tags: dict[str, str]) -> Iterator[Key]:
        """Those in the index whose name ends in this one: a service, named without its cluster."""
        sources = [
            source
            for source in name.sources(self._aws)
            if source.resource and re.fullmatch(source.id_pattern or ".*", f"any/{name.text}")
        ]
        if not sources or not re.fullmatch(r"[\w-]+", name.text):
            return
        types = (":".join(source.resource) for source in sources)
        for arn, _ in tag_index.matching(sources[0].clients, tags, *types):
            if key := self._app.sources.identify(arn):
                self._passed_over.add(whole := Resource.of(self._aws, key).name)
                if _goes_by(whole, name):
                    yield key

    def _identify(self, arn: str) -> Key | None:
        with suppress(InspectError):
            return Name(arn).key(self._aws)
        return None

    def _remembered(self, name: Name) -> list[Resource]:
        return self._by_name(name) or self._in_records(name)

    def _by_name(self, name: Name) -> list[Resource]:
        stored = self._reads.stored
        # Any workload that is called CLUSTER/NAME has that as its id, which saves a listing.
        ids = [source.key(name.text) for source in name.sources(self._aws) if "/" in name.text]
        keys = filter(
            self._app.sources.knows, filter(name.admits, stored.records(ids) or stored.keys)
        )
        return [each for key in keys if _goes_by((each := Resource.of(self._aws, key)).name, name)]

    def _in_records(self, name: Name) -> list[Resource]:
        """The members, addresses, targets and `Name` tags in the table."""
        snapshot, text, found = self._reads.stored.whole, name.text, set()
        for key, record in snapshot.records.items():
            workload = record.workload
            if text == workload.tags.get(NAME_TAG) and not workload.copy_of:
                found.add((key, ""))
            for member in workload.members:
                if text == member.id or any(text == address.value for address in member.addresses):
                    found.add((key, member.id))
        for entry in (*ledger.entries for ledger in snapshot.ledgers.values()):
            if name.qualified == entry.name:
                found.add((entry.workload, ""))
            elif text in (entry.member, entry.target.id) or _prints_as(str(entry.target), text):
                found.add((entry.workload, entry.member))
        known = (
            (k, member) for k, member in found if name.admits(k) and self._app.sources.knows(k)
        )
        return [self._member(key, member) for key, member in known]

    def _member(self, key: Key, member: str) -> Resource:
        """A lone instance is its own only member."""
        whole = Resource.of(self._aws, key)
        return whole if whole.name.rpartition("/")[2] == member else replace(whole, member=member)

    def _existing(self, keys: Iterable[Key]) -> list[Resource]:
        keys = list(keys)
        self._reads.read_groups([key.id for key in keys if key.kind == GROUP])
        self._reads.read_workloads(key for key in keys if key.kind != GROUP)
        workloads = list(filter(None, map(self._reads.workloads.get, keys)))
        # A terminated instance still describes for an hour, under its successor's `Name`.
        found = [each.key for each in workloads if not each.gone] or [w.key for w in workloads]
        found += [key for key in keys if key.kind == GROUP and self._reads.groups[key.id]]
        return [Resource.of(self._aws, key) for key in found]


def _goes_by(whole: str, name: Name) -> bool:
    return f"/{whole}".endswith(f"/{name.text}")


def _prints_as(target: str, text: str) -> bool:
    """A terminal shows only the tail of an ARN."""
    return target == text or (
        target.startswith("arn:") and target.endswith((f":{text}", f"/{text}"))
    )
