"""The first half of the checklist: from the tags on both sides to a match."""

from collections.abc import Iterator
from itertools import islice

from tagbind.aws import tag_index
from tagbind.core.binding.links import named_hosts
from tagbind.core.binding.matching import match, misfit, no_match
from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Group, Workload
from tagbind.core.model.records import Record
from tagbind.core.plan import report
from tagbind.inspect import misplaced, near_misses
from tagbind.inspect.checklist.steps import Mark, Step, until_failure
from tagbind.inspect.checklist.targets import in_group
from tagbind.inspect.focus import Focus, matches_of

_ABOUT_THE_TAG = (Code.TAG_INVALID, Code.UNSUPPORTED)
_MOST_MISSES = 10
# The checks that come before any target. While one fails, the present tags are not in effect.
TAG_CHECKS = ("Exists", "Tagged", "Opted in", "Valid", "Matches", "Selected")
_ONE_PAGE = 100


def checklist(focus: Focus, *, guess: bool) -> list[Step]:
    """With `guess`, a fix names the typo that may be the cause, which can cost a call."""
    steps = list(
        until_failure(_of_group(focus) if focus.resource.is_group else _of_workload(focus))
    )
    return [_with_a_guess(focus, step) for step in steps] if guess else steps


def _of_workload(focus: Focus) -> Iterator[Step]:
    workload, record, select = focus.workload, focus.record, focus.preview.keys.select
    if workload is None:
        name = focus.resource.name
        gone = Finding(Code.NOT_READY, name, f"{name} no longer exists.", "Nothing: it leaves.")
        yield Step.of("Exists", gone)
        return
    if record is None or not (workload.host or select in workload.tags) or workload.copy_of:
        yield from (Step.of("Tagged", finding) for finding in _untagged(focus, workload))
        return
    if workload.host:
        names = listed(group.name for group in focus.preview.catalog.naming(workload.host))
        yield Step(Mark.OK, "Named", f"by {names}")
    else:
        yield Step(Mark.OK, "Tagged", f"{select} = {workload.tags[select]}")
        invalid = [finding for finding in record.findings if finding.code in _ABOUT_THE_TAG]
        yield from (Step.of("Valid", finding) for finding in invalid)
        if not invalid:
            yield Step(Mark.OK, "Valid", " + ".join(str(rule.binding) for rule in record.rules))
        yield from _matches(focus, record)
    for arn in focus.forecasts:
        yield from in_group(focus, arn)


def _of_group(focus: Focus) -> Iterator[Step]:
    arn, keys = focus.resource.key.id, focus.preview.keys
    group = focus.preview.catalog.groups[arn]
    if not group.policy.opted_in:
        message = f"{group.name} has no {keys.accept} tag, so nothing is registered there."
        fix = f"Tag it with {keys.accept}, set to any or to a selector."
        closed = Finding(Code.NOT_OPTED_IN, group.name, message, fix)
        findings = (*_slips(focus, group), *misplaced.on_a_group(group, keys), closed)
        yield from (Step.of("Opted in", finding) for finding in findings)
        return
    yield Step(Mark.OK, "Opted in", f"{keys.accept} = {group.tags[keys.accept]}")
    yield from (Step.of("Valid", finding) for finding in group.policy.findings)
    names = {record.workload.name for record, _ in focus.links(arn)}
    misses = [
        finding
        for record in focus.preview.records.values()
        for rule in record.rules
        if rule.binding.selector.holds(record.workload, group)
        for finding in (
            misfit(record.workload, rule.binding, group, keys),
            *(f for f in record.findings if f.code == Code.AMBIGUOUS),
        )
        if finding
    ][:_MOST_MISSES]
    hosts = (focus.preview.records.get(key) for key in named_hosts([group]))
    misses += [f for host in hosts if host for f in host.findings if f.code == Code.TYPE_MISMATCH]
    if not names:
        fix = f"Tag a workload with {keys.select}, such as name:{group.name}."
        nobody = Finding(Code.NO_MATCH, group.name, f"No workload selects {group.name}.", fix)
        yield from (Step.of("Selected", finding) for finding in misses or [nobody])
        return
    yield Step(Mark.OK, "Selected", f"by {listed(names)}")
    yield from (Step.of("Near miss", finding, Mark.NOTE) for finding in misses)
    yield from in_group(focus, arn)


def _untagged(focus: Focus, workload: Workload) -> list[Finding]:
    """Why its tags do not count. The member that was asked about may hold the mistake."""
    keys = focus.preview.keys
    family = [each for each in focus.preview.reads.workloads.values() if each]
    findings = [f for f in workload.findings if f.code == Code.TAG_MISPLACED]
    for each in family:
        parents = [parent for parent in family if parent.key in each.parents]
        findings += filter(None, [report.misplaced(each, parents, keys)])
        findings += keys.misspelt(each.name, each.tags)
    for key, record in focus.preview.records.items():
        if workload.key in record.workload.parents and key not in focus.preview.reads.workloads:
            findings += filter(None, [report.misplaced(record.workload, [workload], keys)])
    findings += misplaced.on_a_workload(workload, keys)
    message = f"{workload.name} has no {keys.select} tag."
    fix = f"Tag it with {keys.select}, set to the tags of the groups it wants, such as app=web."
    return findings[:_MOST_MISSES] or [Finding(Code.NOT_TAGGED, workload.name, message, fix)]


def _matches(focus: Focus, record: Record) -> Iterator[Step]:
    workload, keys = record.workload, focus.preview.keys
    notes = []
    for binding in (rule.binding for rule in record.rules):
        found = match(workload, binding, focus.preview.catalog, keys)
        selected = focus.preview.catalog.select(binding.selector, workload)
        slips = [*_slips(focus, group) for group in selected]
        misses = [*slips, *found.near_misses][:_MOST_MISSES]
        if binding.match == "one" and len(found.groups) > 1:
            yield from (Step.of("Matches", f) for f in record.findings if f.code == Code.AMBIGUOUS)
        elif found.groups:
            yield Step(Mark.OK, "Matches", listed((group.name for group in found.groups), 12))
            notes += misses
        elif matches_of(binding.selector) not in focus.skipped:
            yield from (
                Step.of("Matches", f) for f in misses or [no_match(workload, binding, keys)]
            )
    yield from (Step.of("Near miss", finding, Mark.NOTE) for finding in notes)


def _slips(focus: Focus, group: Group) -> list[Finding]:
    """Mistakes in a group's own tags. Until it opts in, one in the prefix counts too."""
    keys = focus.preview.keys
    misspelt = () if group.policy.opted_in else keys.misspelt(group.name, group.tags)
    return list(dict.fromkeys([*group.policy.findings, *misspelt]))


def _with_a_guess(focus: Focus, step: Step) -> Step:
    if step.finding is None:
        return step
    preview, catalog = focus.preview, focus.preview.catalog
    records = [r for r in preview.records.values() if r.workload.name == step.finding.resource]
    if step.finding.code == Code.NO_MATCH and len(catalog.groups) < _ONE_PAGE:
        # The group that was meant may be one that the deployment has not seen, if there is one.
        accepting = {preview.keys.accept: ""}
        listing = tag_index.matching(preview.aws.app.clients, accepting, tag_index.TARGET_GROUPS)
        unseen = {arn: Group(arn, "", tags=tags) for arn, tags in islice(listing, _ONE_PAGE)}
        groups = list((unseen | catalog.groups).values())
    else:
        groups = list(catalog.groups.values())
    finding = near_misses.with_a_guess(step.finding, records, groups, preview.keys)
    return Step.of(step.check, finding, step.mark)
