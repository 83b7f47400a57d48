"""Cheap listings that show what may have changed. The owning service always has the last word."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from tagbind.app import App
from tagbind.aws import tag_index
from tagbind.aws.errors import FAILURES, read_failed
from tagbind.core.findings import Finding
from tagbind.core.model import Workload
from tagbind.key import Key
from tagbind.resync.snapshot import Snapshot

_INDEX = "the tagging index"


@dataclass(slots=True)
class Discovery:
    groups: set[str] = field(default_factory=set)
    workloads: set[Key] = field(default_factory=set)
    failures: list[Finding] = field(default_factory=list)

    @contextmanager
    def listing(self, what: str) -> Iterator[None]:
        """One listing that fails, on whichever page, stops no other."""
        try:
            yield
        except FAILURES as error:
            if (finding := read_failed(what, error)) not in self.failures:
                self.failures.append(finding)


def find(app: App, snapshot: Snapshot) -> Discovery:
    """In the installation's own account."""
    found, account = Discovery(), app.settings.account
    with found.listing(_INDEX):
        listed = tag_index.tagged(app.clients, app.keys.accept, tag_index.TARGET_GROUPS)
        found.groups.update(_differing(listed, {arn: g.tags for arn, g in snapshot.groups.items()}))
    known = {key: each.workload for key, each in snapshot.records.items() if key.account == account}
    for what, listing in _listings(app, account, known):
        with found.listing(what):
            found.workloads.update(listing())
    return found


def find_in_member(app: App, account: str, known: Mapping[Key, Workload]) -> Discovery:
    """What fails in a member is reported once, under the account's id."""
    found = Discovery()
    for _, listing in _listings(app, account, known):
        try:
            found.workloads.update(listing())
        except FAILURES as error:
            found.failures = [replace(read_failed(f"Account {account}", error), resource=account)]
    return found


def _listings(
    app: App, account: str, known: Mapping[Key, Workload]
) -> Iterator[tuple[str, Callable[[], Iterable[Key]]]]:
    """Each listing's name, and the call that gives the workloads that it shows to differ."""
    clients, keys, sources = app.sources.clients(account), app.keys, app.sources
    known = {key: workload for key, workload in known.items() if sources.knows(key)}
    members = [
        (key, member)
        for key, workload in known.items()
        for member in workload.members
        if not workload.is_itself(member.id) and not workload.host
    ]

    def selectors() -> Iterable[Key]:
        tagged = tag_index.tagged(clients, keys.select)
        listed = {key: tags for arn, tags in tagged.items() if (key := sources.identify(arn))}
        return _differing(listed, {k: w.tags for k, w in known.items() if sources.of(k).resource})

    def drains() -> Iterable[Key]:
        tagged = tag_index.tagged(clients, keys.drain)
        listed = {arn.rpartition("/")[2]: tags.get(keys.drain) for arn, tags in tagged.items()}
        return (key for key, member in members if member.drain != listed.get(member.id))

    yield _INDEX, selectors
    if members:
        yield _INDEX, drains
    by_source = sources.split(known)
    for source in sources.in_account(account):
        own = {key: known[key] for key in by_source.get(source, ())}
        yield f"the list of {source.kind} workloads", partial(source.list_changed, own)


def _differing[K: (str, Key)](
    listed: Mapping[K, Mapping[str, str]], known: Mapping[K, Mapping[str, str]]
) -> Iterable[K]:
    return (
        id
        for id in listed.keys() | known.keys()
        if id not in listed or id not in known or _own(listed[id]) != _own(known[id])
    )


def _own(tags: Mapping[str, str]) -> dict[str, str]:
    """Services differ in whether they show the tags that AWS sets."""
    return {key: value for key, value in tags.items() if not key.startswith("aws:")}
