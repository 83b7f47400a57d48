"""A group takes one database.

A restore or a clone inherits its source's tags, and with them its selector. If it joined, it would
get a share of production's writes. So a second database joins only if `accept` names it.
"""

from collections.abc import Iterable
from dataclasses import replace

from tagbind.core.binding.links import SIBLINGS_KNOWN_AFTER
from tagbind.core.findings import Code, Finding
from tagbind.core.model.ledger import Hold
from tagbind.core.model.records import MOVE_WINDOW, Record
from tagbind.core.plan import guards
from tagbind.core.plan.inputs import DesiredState, PlanInput, Removal, links_here
from tagbind.core.plan.moves import moving
from tagbind.key import Key


def one_database(inputs: PlanInput, desired: DesiredState) -> DesiredState:
    """The desired state without the databases for which the group has no place."""
    linked = {r.workload.key: r for r, _ in links_here(inputs) if r.workload.exclusive}
    admitted = {link.workload for link in inputs.ledger.links}
    if admitted.isdisjoint(linked) and (wait := _wait_for_rivals(inputs, linked.values())):
        return replace(_without(desired, frozenset(linked)), waits=(wait,))
    if len(linked) <= 1:
        return desired
    # The place goes with the link, not the address, so a database keeps it while it is stopped.
    # It also keeps it while the loss of its link may be a slip.
    contenders = {link.workload for link in desired.links} | {
        removal.record.workload.key
        for removal in desired.removals
        if _may_be_a_slip(inputs, removal)
    }
    records = [r for key, r in linked.items() if key in contenders and not r.drained]
    if not records:
        return desired

    def precedence(record: Record) -> tuple[object, ...]:
        key, named = record.workload.key, _is_named(inputs, record)
        # Of two that are in the group, the one that `accept` does not name was there first. Of two
        # newcomers, the one that it names wins.
        return key not in admitted, named == (key in admitted), record.created, key

    holder = min(records, key=precedence)
    others = {
        key: record
        for key, record in linked.items()
        if record is not holder and not _is_named(inputs, record)
    }
    # One that is in already stays until the holder serves, so that the group is never left empty.
    serving = any(
        want.record is holder and inputs.observed.of(target).serving
        for target, want in desired.live.items()
    )
    displaced = frozenset(key for key in others if serving or key not in admitted)
    taken = (_taken(inputs, holder, r) for r in records if r.workload.key in others)
    return replace(_without(desired, displaced), findings=(*desired.findings, *taken))


def _without(desired: DesiredState, displaced: frozenset[Key]) -> DesiredState:
    return replace(
        desired,
        live={t: w for t, w in desired.live.items() if w.record.workload.key not in displaced},
        links=tuple(link for link in desired.links if link.workload not in displaced),
        displaced=displaced,
    )


def _wait_for_rivals(inputs: PlanInput, databases: Iterable[Record]) -> Hold | None:
    """Databases that were waiting for a group are linked to it one at a time, in any order.

    Without this wait, a copy could take the place in a new group just ahead of production.
    """
    tagged = inputs.observed.group.changed_at
    until = tagged + SIBLINGS_KNOWN_AFTER
    were_waiting = any(each.created < tagged - SIBLINGS_KNOWN_AFTER for each in databases)
    if inputs.now >= until or not were_waiting:
        return None
    return Hold("", (), tagged, "an older database may select it too", "Wait", until=until)


def _may_be_a_slip(inputs: PlanInput, removal: Removal) -> bool:
    """Whether the database may have lost its link by mistake, and so keeps its place.

    In a cutover, another database gains its link at about the same time. A copy that has had the
    selector all along is no sign that anybody meant to switch.
    """
    if guards.approved(inputs, removal):
        return False
    is_cutover = any(
        record.workload.exclusive and link.lost is None and link.since >= removal.lost - MOVE_WINDOW
        for record, link in links_here(inputs)
    )
    return not is_cutover or bool(guards.grace(inputs, removal) or moving(inputs, removal))


def _is_named(inputs: PlanInput, record: Record) -> bool:
    group = inputs.observed.group
    return any(
        any(term.test == "name" for term in selector.terms)
        and selector.admits(group, record.workload)
        for selector in group.policy.accept
    )


def _taken(inputs: PlanInput, holder: Record, other: Record) -> Finding:
    name, first, keys = other.workload.name, holder.workload.name, inputs.keys
    return Finding(
        Code.SLOT_TAKEN,
        name,
        f"{name} cannot join {inputs.observed.group.name}: "
        f"it takes one database, and that is {first}.",
        f"If {name} is a copy, delete its {keys.select}. To use both, set the group's "
        f"{keys.accept} to name:{first} + name:{name}.",
    )
