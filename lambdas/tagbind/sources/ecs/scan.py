"""Which of a service's tasks one read describes.

An event is about one task, so only that is described. Anything else scans the service: it lists
the tasks, to find new ones, and then describes those already known. A large service takes a
hundred calls, so the scan stops when its time is up and the next read carries it on. That also
lets a task's stop, which shares the service's job, act in between.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tagbind.aws.clients import Clients
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.model import Life, Member
from tagbind.core.model.records import digest
from tagbind.core.model.states import Scan
from tagbind.sources.ecs import hosts, tasks
from tagbind.sources.source import LAG, Subject

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import ServiceTypeDef, TaskTypeDef

SECONDS_PER_READ = 1.5
# A scan that has been left for this long starts again, as ECS may no longer take its page token.
_ABANDONED = 300


@dataclass(frozen=True, slots=True)
class Scanned:
    tasks: Mapping[str, TaskTypeDef]
    present: set[str]  # Taken to be running, unless `tasks` or an event says otherwise.
    rest: Scan | None  # What is left of the scan.
    completed: Scan | None = None  # The scan that this read finished.


def read(clients: Clients, subject: Subject, service: ServiceTypeDef, now: float) -> Scanned:
    cluster, _, name = subject.key.id.partition("/")
    last, scan = subject.members, subject.state.service.scan
    if not _needs_scan(subject, service):
        ids = {id for id in subject.focus if not id.startswith(tasks.DEPLOYMENT_PREFIX)}
        if ids != subject.focus:
            # A container's health check emits no event, so the rollout has these tasks read.
            ids |= {member.id for member in last.values() if member.unproven}
        return Scanned(tasks.describe(clients, cluster, sorted(ids)), last.keys() - ids, scan)

    until = time.time() + SECONDS_PER_READ if subject.resumable else float("inf")
    if scan is None or not subject.resumable or now > scan.continued + _ABANDONED:
        scan = Scan(started=now, continued=now)
    listed: set[str] = set()
    while not scan.listed and (not listed or time.time() < until):
        page = {"nextToken": scan.token} if scan.token else {}
        reply = clients.ecs.list_tasks(cluster=cluster, serviceName=name, **page)  # type: ignore[arg-type]
        listed |= {arn.rpartition("/")[2] for arn in reply["taskArns"]}
        scan = replace(scan, token=reply.get("nextToken", ""), listed=not reply.get("nextToken"))

    # An event may be ahead of the listing, and what it names does not wait for its turn.
    named = {
        id for id, note in subject.notes.items() if id not in last and note.fact == tasks.RUNNING
    }
    first = sorted(named | (listed - last.keys()))
    known = sorted(id for id in last if id > scan.after) if scan.listed else []
    found: dict[str, TaskTypeDef] = {}
    asked: list[str] = []
    for batch in chunks([*first, *known], tasks.PER_CALL):
        if len(asked) > len(first) and time.time() > until:
            break
        found |= tasks.describe(clients, cluster, batch)
        asked += batch
    present = listed | last.keys() - set(asked)
    if scan.listed and len(asked) == len(first) + len(known):
        return Scanned(found, present, None, completed=scan)
    after = asked[-1] if len(asked) > len(first) else scan.after
    return Scanned(found, present, replace(scan, continued=now, after=after))


def _needs_scan(subject: Subject, service: ServiceTypeDef) -> bool:
    last = subject.last
    if last is None or last.tags != tag_map(service.get("tags")):
        return True
    if subject.routine:
        return subject.state.service.activity != _activity(service)
    # A record that was upgraded from format 1 has no revisions, so it cannot tell old from new.
    return not subject.focus or not all(member.revision for member in last.members)


def activity(
    subject: Subject, service: ServiceTypeDef, scanned: Scanned, members: list[Member]
) -> str:
    """A digest that lets later audits skip the tasks, if this read can vouch for them.

    Counts alone would miss a task that was replaced. The service's newest event does not.
    """
    if scanned.completed is None:
        unchanged = subject.state.service.activity == _activity(service)
        return subject.state.service.activity if unchanged else ""
    latest = max((event["createdAt"].timestamp() for event in service.get("events", [])), default=0)
    at_rest = (
        scanned.completed.started > latest + LAG
        and not service.get("pendingCount")
        and service["runningCount"] == len(members)
        and all(member.life == Life.SERVING and member.addresses for member in members)
        # An outside machine's address can change with no sign of it in ECS.
        and not hosts.any_outside(members)
    )
    return _activity(service) if at_rest else ""


def _activity(service: ServiceTypeDef) -> str:
    revisions = [
        (each["id"], each["status"], each["runningCount"], each["pendingCount"])
        for each in service.get("taskSets") or service.get("deployments", [])
    ]
    return digest(revisions, sorted(event["id"] for event in service.get("events", [])))
