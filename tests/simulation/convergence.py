"""How the account differs from the oracle, and how long each difference is allowed to last."""

from tests.simulation import oracle, progress, table
from tests.simulation.accounts import Vpc
from tests.simulation.limits import CAREFULLY, PROMPTLY, RETRY, drain, warm_up
from tests.simulation.machines import FORGOTTEN_AFTER
from tests.simulation.names import Name
from tests.simulation.resources import ACCEPT, FLOOR, HOOK, MALFORMED, SELECT
from tests.simulation.watch import LONGEST_HOLD

_SERVING = ("healthy", "unavailable")


def differences(estate, watch):
    """Each difference in words, with the seconds that tagbind has to mend it."""
    verdict = watch.timeline.sample()
    for group in estate.groups:
        if not group.gone:
            yield from _of_a_group(estate, watch, verdict, group)
    yield from _of_hooks(estate, watch, verdict)
    yield from _of_permissions(estate, watch)
    yield from progress.of_deployments(estate, watch)
    yield from progress.of_refreshes(estate, watch)
    for id in estate.warned:
        yield f"the warning for {id} stands", FORGOTTEN_AFTER


def _of_a_group(estate, watch, verdict, group):
    actual, required = group.targets(), verdict.required(group)
    if not (group.holds_one and actual):
        for target in sorted(required - actual - refused(watch, group)):
            yield f"{target} is missing from {group}", PROMPTLY
    yield from _of_rivals(watch, verdict, group, actual)
    for target in sorted(actual):
        if (group, target) in verdict.may or (group, target) in watch.foreign:
            continue
        holders = [w for w in watch.timeline.holders[target[0]] if oracle.ever_matched(w, group)]
        alive = [w for w in holders if not w.gone and any(p.id == target[0] for p in w.places())]
        alive = [w for w in alive if w.tags.get("tagbind:drain") != "true"]
        if not alive:
            unheard = any(p.id == target[0] for w in holders for p in w.warned_unheard())
            if not unheard and not _is_leaving(estate, target):
                linger = max((workload.linger for workload in holders), default=0)
                yield f"{target} is dead, but still in {group}", PROMPTLY + linger
        elif group.holds_one and required:
            # If the incumbent counts while it drains, the swap waits for approval.
            if not estate.sandbox.facts.draining_targets_count_against_quota:
                yield f"{target} keeps the one place of {group} from its successor", PROMPTLY
        elif not _is_short(watch, group, required, alive) and not any(
            _is_moving(verdict, workload, group) for workload in alive
        ):
            yield f"{target} is unwanted, but still in {group}", CAREFULLY + warm_up(estate)


def refused(watch, group):
    """A VPC with the same IPv4 range cannot be peered, so ELB takes none of its IPv6 addresses."""
    return {
        target
        for target in watch.timeline.verdict.required(group)
        if group.type == "ipv6"
        and all(w.home.vpc is Vpc.CLASHING for w in watch.timeline.holders[target[0]])
    }


def _of_rivals(watch, verdict, group, actual):
    rivals = verdict.rivals.get(group, {})
    if not rivals:
        return
    ours = {target for target in actual if (group, target) in watch.ours}
    seated = [database for database, targets in rivals.items() if targets & ours]
    if len(seated) > 1 and not any("name:" in accept for accept in group.ever(ACCEPT)):
        yield f"{seated} share {group}", CAREFULLY + group.warm_up
    certain = not any(
        resource.tags.get(key) in values
        for resource in (group, *rivals)
        for key, values in MALFORMED.items()
    )
    ambiguous = any("match:one" in database.tags[SELECT] for database in rivals)
    all_fit_and_are_out = all(targets and not targets & actual for targets in rivals.values())
    if certain and not ambiguous and all_fit_and_are_out:
        yield f"none of {list(rivals)} is in {group}", PROMPTLY


def _is_leaving(estate, target):
    """It may stay while it waits on the hook, which has a limit of its own."""
    return any(
        target[0] in (member.id, member.instance.nics[0].private_ip_address)
        for member in estate.members()
        if member.actions
    )


def _is_short(watch, group, required, unwanted):
    """Whether the group has a reason to hold its removals with no time limit."""
    if group.tags.get(FLOOR) in MALFORMED[FLOOR]:
        return True
    health, good = group.health(), _SERVING if group.in_use else ("unused",)
    staying = required | {target for where, target in watch.foreign if where is group}
    healthy = sum(health.get(target) in good for target in staying)
    failing = group.in_use and "unhealthy" in health.values()
    # A name needs no consent, so its group may have accepted nothing all along.
    meant = group.readings(ACCEPT) == ["none"] and not any(isinstance(w, Name) for w in unwanted)
    busy = group.may_show_traffic() and not meant
    return healthy < int(group.tags.get(FLOOR, 0)) or ((failing or busy) and not healthy)


def _is_moving(verdict, workload, old):
    """Whether the workload asks for a place where its members do not serve."""
    if not any(oracle.consent(old, workload)):
        return False
    links, places = verdict.links[workload], list(workload.places())
    members = {place.member for place in places}
    for group, binding, certain in links:
        health = group.health()
        good = _SERVING if old.in_use else (*_SERVING, "unused")
        pairs = oracle.targets(places, binding, group)
        if not certain or members != {p.member for t, p in pairs if health.get(t) in good}:
            return True
    asked = [binding for text in workload.readings(SELECT) for binding in oracle.bindings(text)]
    return not isinstance(workload, Name) and not set(asked) <= {link[1] for link in links}


def _of_hooks(estate, watch, verdict):
    for workload, links in verdict.links.items():
        asked = [b for text in workload.readings(SELECT) for b in oracle.bindings(text)]
        off = any("hook:off" in binding.flags for binding in asked)
        for group in workload.scaling_groups():
            bound = any(certain and _has_members(verdict, workload, g) for g, _, certain in links)
            if bound and not off and HOOK not in group.hooks:
                yield f"{group.name} is bound, but has no hook", PROMPTLY
    for member in estate.members():
        ids = (member.id, member.instance.nics[0].private_ip_address)
        needed = member.instance.state == "running" and any(
            watch.is_short(group) for group, target in watch.ours if target[0] in ids
        )
        if HOOK in member.actions and not needed:
            waiting = f"{member.id} is held by the hook since {watch.waiting_since[member.id]}"
            yield waiting, RETRY + LONGEST_HOLD + drain(estate)


def _has_members(verdict, workload, group):
    return any(place.type == group.type for place in verdict.places[workload])


def _of_permissions(estate, watch):
    granted = {(function, group) for function, _, group in estate.grants()}
    for group, target in watch.ours:
        wanted = group.type == "lambda" and target in watch.timeline.verdict.required(group)
        if wanted and (target[0], group.id) not in granted:
            yield f"{group} may not invoke its target {target[0]}", PROMPTLY


def leaks(estate, watch):
    """What is left of tagbind's work, once no tag asks for any."""
    for group in estate.groups:
        for target in sorted(group.targets()):
            if (group, target) not in watch.foreign:
                yield f"{target} is left in {group}"
    for home in estate.homes.values():
        for name, group in home.registry.groups.items():
            if HOOK in group.hooks and (name, HOOK) not in home.hooks:
                yield f"the hook is left on {name}"
        for task in sorted(home.fleets.protected_tasks().keys() - estate.protected):
            yield f"{task} is left protected"
    for function, _, group in estate.grants():
        yield f"{group} may still invoke {function}"
    for key in table.leftovers(estate.sandbox):
        yield f"{key} is left in the table"
