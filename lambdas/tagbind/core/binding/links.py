"""From a workload's tags to its links. With nothing changed, the same record comes back."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from tagbind.core.binding.hosts import host_key, misnamed_links, named_links
from tagbind.core.binding.matching import Catalog, consents, match, no_match
from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Group, Workload
from tagbind.core.model.ledger import SETTLE, Ledger
from tagbind.core.model.records import GRACE, Link, Record, Rule
from tagbind.core.tags.grammar import TagError, parse_choice, parse_select
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.selectors import Binding
from tagbind.key import Key

MAX_FINDINGS = 20
# Groups that are tagged together become known one at a time. So `match:one` waits until its only
# match is this many seconds old, or it would join the first of two and then keep it.
SIBLINGS_KNOWN_AFTER = 5


def bind(
    workload: Workload,
    last: Record | None,
    catalog: Catalog,
    ledgers: Mapping[str, Ledger],
    keys: TagKeys,
    now: float,
) -> Record | None:
    """The workload's next record, or None when there is nothing to remember about it.

    `ledgers` must hold those of the groups to which `last` has a lost link.
    """
    if workload.gone:
        return None
    last = last or Record(workload, created=now)
    good = _undeleted(last, ledgers, now)
    findings: list[Finding] = []
    rules: list[Rule] = []
    matched = list(named_links(workload, catalog, keys, now, findings))
    if workload.host:
        matched += misnamed_links(_standing(last, ledgers, now), catalog)
    bindings = _bindings(workload, good, keys, findings)
    ages = {rule.binding: rule.since for rule in good.rules}
    for binding in bindings:
        found = match(workload, binding, catalog, keys)
        since = ages.get(binding, now)
        if (settled := _settles_at(binding, found.groups, last)) > now:
            rules.append(Rule(binding, since, matched=False, waits_until=settled))
            continue
        rules.append(Rule(binding, since, matched=bool(found.groups)))
        if binding.match == "one" and len(found.groups) > 1:
            findings.append(_ambiguous(workload, binding, [group.name for group in found.groups]))
            matched += _last_good_links(workload, good, binding, bindings, catalog)
        elif found.groups:
            matched += [Link(group.arn, binding, now) for group in found.groups]
        else:
            findings += found.near_misses or [no_match(workload, binding, keys)]
    links = _merge(workload, last, matched, catalog, ledgers, now)
    if not links and not findings and keys.select not in workload.tags:
        return None
    findings += workload.findings
    edited = {rule.binding for rule in last.rules} != set(bindings)
    edited |= any(link.lost == now for link in links)
    drained, drained_members = _drained(workload, last, keys, findings)
    return Record(
        workload,
        rules=tuple(rules),
        links=links,
        created=last.created,
        edited=now if edited else last.edited,
        drained=drained,
        drained_members=drained_members,
        findings=tuple(dict.fromkeys(findings))[:MAX_FINDINGS],
        deleted=() if keys.select in workload.tags else last.rules or last.deleted,
    )


def _settles_at(binding: Binding, groups: Sequence[Group], last: Record) -> float:
    if binding.match == "one" and len(groups) == 1 and groups[0].arn not in last.groups:
        return groups[0].changed_at + SIBLINGS_KNOWN_AFTER
    return 0


def _standing(last: Record, ledgers: Mapping[str, Ledger], now: float) -> list[Link]:
    """The links that are live, or lost and not yet let go."""
    return [
        link
        for link in last.links
        if link.lost is None
        or now < link.lost + GRACE
        or last.key(link) in ledgers.get(link.group, Ledger()).links
    ]


def _undeleted(last: Record, ledgers: Mapping[str, Ledger], now: float) -> Record:
    """As it was before its selector was deleted, so that delete-then-create is an edit in place."""
    if not last.deleted or not (standing := _standing(last, ledgers, now)):
        return last
    bindings = {rule.binding for rule in last.deleted}
    links = (replace(k, lost=None, withdrawn=False) for k in standing if k.binding in bindings)
    return replace(last, rules=last.deleted, links=tuple(links))


def _bindings(
    workload: Workload, last: Record, keys: TagKeys, findings: list[Finding]
) -> tuple[Binding, ...]:
    if keys.select not in workload.tags or workload.copy_of or not workload.types:
        return ()
    try:
        bindings = parse_select(workload.tags[keys.select])
        for binding in bindings:
            _check_options(workload, binding)
    except TagError as error:
        findings.append(error.finding(workload.name, keys.select))
        return tuple(rule.binding for rule in last.rules)
    return bindings


def _check_options(workload: Workload, binding: Binding) -> None:
    for name, value in binding.options.items():
        if name != "match" and name not in workload.options:
            problem = f"'{name}:{value}' is an option that this kind of workload cannot use"
            raise TagError(problem, "Delete the option.")
        if name == "port" and not value.isdigit() and "named-port" not in workload.options:
            problem = f"'port:{value}' is not a number, and only ECS ports have names"
            raise TagError(problem, "Write a port from 1 to 65535, such as port:8080.")


def named_hosts(groups: Iterable[Group]) -> Iterator[Key]:
    for group in groups:
        for name in group.policy.names if group.policy.opted_in else ():
            yield host_key(name.host, group)


def _ambiguous(workload: Workload, binding: Binding, names: list[str]) -> Finding:
    return Finding(
        Code.AMBIGUOUS,
        workload.name,
        f"{workload.name} asks for one group with {str(binding)!r}, "
        f"but {len(names)} match: {listed(names)}.",
        "Narrow the selector, retag a group, or delete match:one to join them all.",
    )


def _last_good_links(
    workload: Workload,
    last: Record,
    ambiguous: Binding,
    bindings: Collection[Binding],
    catalog: Catalog,
) -> list[Link]:
    """The links that an ambiguous binding had, or that the binding it replaced had."""
    return [
        link
        for link in last.links
        if link.lost is None
        and (link.binding == ambiguous or link.binding not in bindings)
        and link.group in catalog.groups
        and consents(catalog.groups[link.group], workload)
    ]


def _merge(
    workload: Workload,
    last: Record,
    matched: list[Link],
    catalog: Catalog,
    ledgers: Mapping[str, Ledger],
    now: float,
) -> tuple[Link, ...]:
    links = {(link.group, link.route): link for link in reversed(matched)}
    for old in last.links:
        identity = (old.group, old.route)
        if identity in links:
            if old.lost is None or now < old.lost + GRACE:
                links[identity] = replace(links[identity], since=old.since)
        elif group := catalog.groups.get(old.group):
            lost = now if old.lost is None else old.lost
            # A pass that read the link as live may still be about to claim targets for it, so
            # the ledger's silence counts only once any such pass has ended.
            ledger = ledgers.get(old.group, Ledger())
            if now < lost + SETTLE or last.key(old) in ledger.links or _drains(workload, ledger):
                links[identity] = replace(old, lost=lost, withdrawn=not consents(group, workload))
    return tuple(links[identity] for identity in sorted(links))


def _drains(workload: Workload, ledger: Ledger) -> bool:
    """The hook and task protection go with the last link, so that must outlast their drains."""
    if not (workload.scaling_groups or workload.deployment):
        return False
    # A member may be told to stop at any point of its drain, and a read may be slow to show it.
    waits = {member.id: member.waits_in for member in workload.members}
    return any(
        entry.member in waits and (waits[entry.member] or not entry.wanted)
        for entry in ledger.entries
    )


def _drained(
    workload: Workload, last: Record, keys: TagKeys, findings: list[Finding]
) -> tuple[bool, tuple[str, ...]]:
    """Whether the workload is tagged to drain, and which of its members are."""

    def is_set(name: str, text: str | None, last_good: bool) -> bool:
        try:
            return text is not None and parse_choice(text, "true", "false") == "true"
        except TagError as error:
            findings.append(error.finding(name, keys.drain))
            return last_good

    before = set(last.drained_members)
    own = [member for member in workload.members if not member.copied_drain]
    return (
        is_set(workload.name, workload.tags.get(keys.drain), last.drained),
        tuple(m.id for m in own if is_set(m.id, m.drain, m.id in before)),
    )
