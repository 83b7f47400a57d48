"""The history of one resource. It is filed by name, so it outlives whatever it is about."""

from dataclasses import dataclass

from tagbind.controllers.context import findings_of
from tagbind.core.findings import Finding
from tagbind.core.model.ledger import Change
from tagbind.inspect import rollouts
from tagbind.inspect.installation import Installation
from tagbind.inspect.naming.lookup import bare_name, find
from tagbind.inspect.reads import Reads


@dataclass(frozen=True, slots=True)
class History:
    name: str  # That it is filed under.
    lines: list[tuple[str, Change]]  # Oldest first, each with its group's name.
    rollouts: list[Finding]  # Those under way, and those that have lately failed.


def history(aws: Installation, text: str) -> History:
    aws.require()
    name = bare_name(aws, text)
    if not (lines := aws.app.history.of(name, aws.now)):
        name = find(Reads(aws), text).name
        lines = aws.app.history.of(name, aws.now)
    findings = (*findings_of(job) for job in aws.app.jobs.all().values())
    return History(name, lines, rollouts.of(findings, {change.workload for _, change in lines}))
