"""The groups that a selector selects, from ELB itself, since the index may lag."""

from tagbind.core.binding.matching import Catalog
from tagbind.core.findings import Code, Finding, listed
from tagbind.core.model import Workload
from tagbind.core.tags.grammar import TagError, parse_select
from tagbind.inspect.failures import InspectError
from tagbind.inspect.installation import Installation
from tagbind.inspect.near_misses import guessed
from tagbind.inspect.reads import described
from tagbind.key import Key

_NOBODY = Workload(Key("", ""), "")


def resolve(aws: Installation, text: str) -> list[str] | Finding:
    """Their ARNs, or the reason why there are none."""
    try:
        bindings = parse_select(text)
        for term in (*binding.selector.terms for binding in bindings):
            if term.test == "same":
                problem = f"{str(term)!r} compares with a workload, and there is none here"
                raise TagError(problem, f"Write {term.key}=VALUE.")
    except TagError as error:
        finding = error.finding("the command line", "the selector")
        raise InspectError(f"{error.problem}. {error.fix}", finding) from None

    every = list(described(aws, None, {}).values())
    catalog, arns = Catalog(every), set[str]()
    for binding in bindings:
        groups = catalog.select(binding.selector, _NOBODY)
        if binding.match == "one" and len(groups) > 1:
            names = listed(group.name for group in groups)
            message = f"{len(groups)} target groups match {str(binding)!r}: {names}."
            return Finding(Code.AMBIGUOUS, text, message, "Narrow the selector.")
        arns.update(group.arn for group in groups)
    if arns:
        return sorted(arns)
    fix = guessed(text, bindings[0].selector, _NOBODY, every) or "Correct the selector."
    return Finding(Code.NO_MATCH, text, f"No target group in {aws.region} matches {text!r}.", fix)
