"""`tagbind status`: what needs a person comes first, and a large account fits one screen."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from tagbind import inspect
from tagbind.core.findings import Code, Finding, listed
from tagbind.inspect import timestamp
from tagbind_cli.result import FAILED, FINE, PROBLEM, Result
from tagbind_cli.screen import Screen
from tagbind_cli.text import ago, count

# Beyond this many, findings are counted by code, and only the first of each is written out.
_MOST_FINDINGS = 10
# The summary of a large account has room to count this many codes. The rest share a row.
_MOST_CODES = 3
_VITALS = 17
_FOREIGN = "(foreign)"


def status(
    aws: inspect.Installation, screen: Screen, group: str | None, *, everything: bool
) -> Result:
    state = inspect.status(aws, group, everything=everything)
    # Observed groups are marked where they are listed.
    notes = [finding for finding in state.notes if finding.code != Code.OBSERVING]
    notes.sort(key=lambda finding: finding.code != Code.ROLLING_OUT)
    screen.line(_headline(aws, state), bold=True)
    if not state.urgent:
        screen.line("Nothing needs a person.")
    if state.brief:
        _in_brief(screen, state, notes, aws.now)
    else:
        _findings(screen, state.urgent, everything=everything)
        _findings(screen, notes, everything=everything)
        _vitals(screen, state, aws.now)
        if group is None:
            _events(screen, state, aws.now)
        _targets(screen, state, every_one=everything or group is not None)
    code = FAILED if not state.complete else PROBLEM if state.urgent else FINE
    return Result(_data(aws, state) if screen.json else {}, state.urgent + state.notes, code)


def _headline(aws: inspect.Installation, state: inspect.Status) -> str:
    mode = "paused" if state.control.paused else "observing" if state.observing else "managing"
    observed = 0 if state.observing else sum(group.observed for group in state.groups)
    groups = count(len(state.groups), "group") + (f" ({observed:,} observed)" if observed else "")
    owned = count(sum(t.owned for group in state.groups for t in group.targets), "target")
    return f"{aws.stack} in {aws.region}: {mode}{',' * state.control.paused} {groups}, {owned}"


def _findings(screen: Screen, findings: Sequence[Finding], *, everything: bool) -> None:
    if everything or len(findings) <= _MOST_FINDINGS:
        screen.findings(findings)
        return
    by_code = _by_code(findings)
    screen.findings(first for first, *_ in by_code.values())
    _counts(screen, by_code)
    screen.line("To see each one: tagbind status --all.")


def _by_code(findings: Sequence[Finding], most: int | None = None) -> dict[str, list[Finding]]:
    codes = list(dict.fromkeys(finding.code for finding in findings))[:most]
    by_code: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_code[finding.code if finding.code in codes else "(others)"].append(finding)
    return by_code


def _counts(screen: Screen, by_code: Mapping[str, Sequence[Finding]]) -> None:
    rows = (
        (code, len(some), listed((f.resource for f in some), 2)) for code, some in by_code.items()
    )
    screen.gap()
    screen.table(("Finding", "Open", "About"), rows)


def _vitals(screen: Screen, state: inspect.Status, now: float) -> None:
    sweep = state.control.sweep
    screen.gap()
    screen.line(ago(sweep.succeeded, now), "Last good sweep".ljust(_VITALS))
    if sweep.at and (state.stretched or not state.brief):
        why = f", stretched from {state.audit_setting} s by ELB's rate limit" * state.stretched
        screen.line(f"every {sweep.audit_seconds:.0f} s{why}", "Full audit".ljust(_VITALS))
    screen.line(str(state.dead_letters), "Dead letters".ljust(_VITALS))


def _in_brief(screen: Screen, state: inspect.Status, notes: Sequence[Finding], now: float) -> None:
    screen.findings(state.urgent[:1])
    if len(state.urgent) > 1:
        _counts(screen, _by_code(state.urgent, _MOST_CODES))
    screen.gap()
    shown = [group for group in state.groups if group.read]
    screen.table(("Group", "Targets"), ((_name(group), _tally(group)) for group in shown))
    _vitals(screen, state, now)
    screen.line(
        ago(max(state.control.events.values(), default=0), now), "Last event".ljust(_VITALS)
    )
    if rolling := [finding.resource for finding in notes if finding.code == Code.ROLLING_OUT]:
        screen.line(listed(rolling, 2), "Rolling out".ljust(_VITALS))
    if codes := Counter(finding.code for finding in notes[len(rolling) :]):
        screen.line(", ".join(f"{n:,} {code}" for code, n in codes.items()), "Also".ljust(_VITALS))
    screen.line("tagbind status GROUP, or tagbind status --all", "More".ljust(_VITALS))


def _events(screen: Screen, state: inspect.Status, now: float) -> None:
    screen.gap()
    seen = sorted(state.control.events.items())
    screen.table(("Event", "Last seen"), ((type, ago(at, now)) for type, at in seen))


def _targets(screen: Screen, state: inspect.Status, *, every_one: bool) -> None:
    screen.gap()
    if screen.terminal:
        rows = (*_condensed(group, every_one=every_one) for group in state.groups)
        screen.table(("Group", "Health", "Targets"), rows)
    else:
        rows = (*_rows(group) for group in state.groups)
        screen.table(("Group", "Owner", "Health", "Targets"), rows)


def _name(group: inspect.GroupStatus) -> str:
    return group.group.name + " (observed)" * group.observed


def _tally(group: inspect.GroupStatus) -> str:
    states = Counter(target.health for target in group.targets)
    return ", ".join(f"{n:,} {health}" for health, n in states.most_common()) or "(empty)"


def _rows(group: inspect.GroupStatus) -> list[tuple[str, ...]]:
    name = _name(group)
    rows: list[tuple[str, ...]] = [
        (name, t.workload or _FOREIGN, t.health or "", t.target) for t in group.targets
    ]
    return rows or [(name, "-", "-", "(empty)")]


def _condensed(group: inspect.GroupStatus, *, every_one: bool) -> list[tuple[str, ...]]:
    """A row for each workload and state of health, with the healthy last."""
    if not group.targets:
        return [(_name(group), "-", "(empty)")]
    alike = defaultdict(list)
    for _, owner, health, target in _rows(group):
        # A lone instance's id is already in its target.
        label = f"{owner} " if owner == _FOREIGN else f"{owner}: " * (owner not in target)
        alike[health == "healthy", health, label].append(target)
    return [
        (_name(group), health, label + listed(targets, len(targets) if every_one else 3))
        for (_, health, label), targets in sorted(alike.items())
    ]


def _data(aws: inspect.Installation, state: inspect.Status) -> dict[str, object]:
    sweep = state.control.sweep
    return {
        "stack": aws.stack,
        "paused": state.control.paused,
        "observing": state.observing,
        "last_sweep": timestamp(sweep.at) if sweep.at else None,
        "last_good_sweep": timestamp(sweep.succeeded) if sweep.succeeded else None,
        "audit_seconds": sweep.audit_seconds,
        "audit_stretched": state.stretched,
        "dead_letters": state.dead_letters,
        "last_events": {type: timestamp(at) for type, at in state.control.events.items()},
        "groups": [
            {
                "name": each.group.name,
                "arn": each.group.arn,
                "type": each.group.type,
                "observed": each.observed,
                "read": each.read,
                "targets": [target._asdict() for target in each.targets],
            }
            for each in state.groups
        ],
    }
