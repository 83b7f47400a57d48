"""Why a selector matches nothing, more exactly than the deployment can say.

It keeps only the groups that have opted in, and spends no time on guessing at typos.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tagbind.aws import tag_index
from tagbind.core.binding.matching import Catalog, match, misfit, no_match
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Group, Workload
from tagbind.core.model.records import Record
from tagbind.core.tags.hints import near_miss, retyped
from tagbind.core.tags.keys import TagKeys
from tagbind.core.tags.selectors import Binding, Selector, Tagged
from tagbind.inspect.installation import Installation

# Each guess compares a selector with every group.
MOST_GUESSES = 20
_MAY_BE_A_TYPO = (Code.NO_MATCH, Code.NOT_ACCEPTED, Code.TAG_INVALID)


def suggested(aws: Installation, selector: Selector, own: Tagged) -> Iterator[str]:
    """The groups that may satisfy a selector, opted in or not. Pages are read as needed."""
    tags = {}
    for term in selector.terms:
        if term.test == "name":
            yield from aws.app.groups.named(term.key)
            return
        if term.test in ("=", "has", "same"):
            tags[term.key] = own.tags.get(term.key, "") if term.test == "same" else term.value
    listing = tag_index.matching(aws.app.clients, tags, tag_index.TARGET_GROUPS)
    yield from (arn for arn, its in listing if selector.holds(own, Group(arn, "", tags=its)))


def unmatched(records: Iterable[Record]) -> Iterator[tuple[Workload, Binding]]:
    for record in records:
        if any(finding.code == Code.NO_MATCH for finding in record.findings):
            yield from ((record.workload, r.binding) for r in record.rules if not r.matched)


def sharpened(
    findings: Iterable[Finding], records: Sequence[Record], catalog: Catalog, keys: TagKeys
) -> Iterator[Finding]:
    """The findings, with the near misses in place of a NoMatch, and a likely typo in the fix."""
    misses = {
        no_match(workload, binding, keys): match(workload, binding, catalog, keys).near_misses
        for workload, binding in unmatched(records)
    }
    groups, guesses = list(catalog.groups.values()), 0
    for finding in (each for vague in findings for each in misses.get(vague) or [vague]):
        if finding.code in _MAY_BE_A_TYPO and (guesses := guesses + 1) <= MOST_GUESSES:
            own = [record for record in records if record.workload.name == finding.resource]
            finding = with_a_guess(finding, own, groups, keys)
        yield finding


def with_a_guess(
    finding: Finding, records: Iterable[Record], groups: Sequence[Group], keys: TagKeys
) -> Finding:
    """`records` are those that the finding may be about."""
    fixes = (*_guesses(finding, record, groups, keys) for record in records)
    return replace(finding, fix=next(filter(None, fixes), finding.fix))


def guessed(text: str, selector: Selector, own: Tagged, groups: Sequence[Group]) -> str | None:
    """The fix for a selector that matches nothing, if it looks mistyped."""
    if mended := retyped(text):
        return f"Did you mean {mended}?"
    if found := near_miss(selector, own, groups):
        group, terms = found
        return f"Did you mean {' '.join(map(str, terms))}, as on {group.name}?"
    return None


def _guesses(
    finding: Finding, record: Record, groups: Sequence[Group], keys: TagKeys
) -> Iterator[str | None]:
    workload = record.workload
    value = workload.tags.get(keys.select, "")
    if finding.code == Code.TAG_INVALID and keys.select in finding.message:
        yield guessed(value, Selector(), workload, ())
    for binding in (rule.binding for rule in record.rules):
        if finding == no_match(workload, binding, keys):
            yield guessed(value, binding.selector, workload, groups)
        for group in groups if finding.code == Code.NOT_ACCEPTED else ():
            if finding == misfit(workload, binding, group, keys):
                for found in filter(
                    None, (near_miss(s, group, [workload]) for s in group.policy.accept)
                ):
                    terms = " ".join(map(str, found[1]))
                    yield f"{workload.name} has {terms}. Is that a typo? {finding.fix}"
