"""ECS services. The selector is on the service, and its tasks are its members."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tagbind.aws.errors import unless_gone
from tagbind.aws.shapes import chunks, tag_map
from tagbind.core.model import Member, SourceState, Workload
from tagbind.core.model.deployments import RETIRED
from tagbind.core.model.states import ServiceState
from tagbind.key import Key
from tagbind.sources.ecs import deployments, events, hosts, scan, tasks
from tagbind.sources.ecs.base import OPTIONS, EcsSource
from tagbind.sources.source import Subject, dated

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import ServiceTypeDef, TaskTypeDef

_SERVICES_PER_CALL = 10


class Services(EcsSource):
    kind = "service"
    resource = ("ecs", "service")
    title = "service"
    events = events.RULES
    batch = audit_batch = _SERVICES_PER_CALL

    @classmethod
    def read_with(cls, key: Key) -> str:
        return key.id.partition("/")[0]

    def look_up(self, text: str) -> Iterable[Key]:
        return [self.key(text)] if re.fullmatch(r"[\w-]+/[\w-]+", text) else []

    def owner(self, key: Key) -> Key | None:
        service = self._describe([key]).get(key)
        return key if service and self.keys.select in tag_map(service.get("tags")) else None

    def recheck(self, workload: Workload, now: float) -> float | None:
        return 1 if workload.state.service.scan else super().recheck(workload, now)

    def list_changed(self, known: Mapping[Key, Workload]) -> Iterable[Key]:
        """A change of PRIMARY task set has no event, nor has a deployment's next stage."""
        return [
            key
            for key, workload in known.items()
            if (workload.deployment and workload.deployment.others)
            or not all(member.current for member in workload.members)
        ]

    def fetch(self, subjects: Sequence[Subject], now: float) -> Iterator[Workload]:
        services = self._describe([subject.key for subject in subjects])
        for subject in subjects:
            if (service := services.get(subject.key)) is None:
                continue
            if service["status"] == "INACTIVE":
                yield Workload(subject.key, subject.key.id, gone=True)
            else:
                yield self._workload(subject, service, now)

    def _describe(self, keys: Iterable[Key]) -> dict[Key, ServiceTypeDef]:
        by_cluster = defaultdict(list)
        for key in keys:
            cluster, _, name = key.id.partition("/")
            by_cluster[cluster].append(name)
        found = {}
        for cluster, names in by_cluster.items():
            for batch in chunks(names, _SERVICES_PER_CALL):
                with unless_gone():
                    reply = self.clients.ecs.describe_services(
                        cluster=cluster, services=batch, include=["TAGS"]
                    )
                    tasks.only_missing(reply.get("failures", []))
                    # A deleted service can be listed beside a new one of the same name.
                    for each in sorted(reply["services"], key=lambda s: s["status"] != "INACTIVE"):
                        found[self.key(f"{cluster}/{each['serviceName']}")] = each
        return found

    def _workload(self, subject: Subject, service: ServiceTypeDef, now: float) -> Workload:
        name, tags, last = subject.key.id, tag_map(service.get("tags")), subject.members
        deployment = subject.last.deployment if subject.last else None
        deployment = deployments.read(self.clients, service, deployment, now)
        scanned = scan.read(self.clients, subject, service, now)
        found = {
            id: task
            for id, task in scanned.tasks.items()
            if id in last
            or id in scanned.present
            or tasks.service_of(task) == service["serviceName"]
        }
        sighting = tasks.Sighting(name.partition("/")[0], found, scanned.present, now)
        members, notes = sighting.members(self.containers, last, subject.notes)

        state = self._drain_history(subject, tags, now)
        retired = subject.retired
        if retired is None:
            retired = frozenset(id for id, member in last.items() if member.state == RETIRED)
        for index, member in enumerate(members):
            before = last.get(member.id)
            if task := found.get(member.id):
                member = self._of_service(member, before, task, service, state)
            members[index] = dated(
                deployments.rank(member, service, deployment, retired), before, now
            )
        activity = scan.activity(subject, service, scanned, members)

        sets = service.get("taskSets", [])
        revision = service.get("taskDefinition") or next((s["taskDefinition"] for s in sets), None)
        definition = self.containers.definition(revision) if revision else None
        types = definition.types(service.get("launchType")) if definition else ("instance", "ip")
        misplaced = self.misplaced(name, tags, definition) if definition else ()
        return Workload(
            subject.key,
            name,
            tags,
            # While the network mode changes, the old tasks keep the groups that only they fit.
            types=tuple(sorted({*types, *(a.type for m in members for a in m.addresses)})),
            options=(*OPTIONS, "hook"),
            members=tuple(members),
            vpc=max((m.vpc for m in members), default="")
            or (subject.last.vpc if subject.last else ""),
            desired=service["desiredCount"] if service["status"] == "ACTIVE" else 0,
            native=_native_groups(service),
            deployment=deployment,
            notes=notes,
            state=SourceState(service=replace(state, activity=activity, scan=scanned.rest)),
            findings=(*misplaced, *hosts.findings(name, members)),
        )

    def _drain_history(self, subject: Subject, tags: Mapping[str, str], now: float) -> ServiceState:
        state = subject.state.service
        before = subject.last.tags.get(self.keys.drain) if subject.last else None
        if before is not None and before != tags.get(self.keys.drain):
            return replace(state, drain=before, drain_ended=now)
        return state

    def _of_service(
        self,
        member: Member,
        last: Member | None,
        task: TaskTypeDef,
        service: ServiceTypeDef,
        state: ServiceState,
    ) -> Member:
        """The member, with what only a service's task has."""
        if last and last.revision:
            copied = last.copied_drain and member.drain == last.drain
        else:
            # ECS copies a service's tags to a task when it creates it, and never updates them.
            was_drained = (
                member.drain == state.drain and task["createdAt"].timestamp() < state.drain_ended
            )
            is_drained = member.drain == tag_map(service.get("tags")).get(self.keys.drain)
            inherits = service.get("propagateTags") == "SERVICE" and member.drain is not None
            copied = inherits and (is_drained or was_drained)
        checked = self.containers.definition(task["taskDefinitionArn"]).has_health_check
        return replace(
            member,
            revision=task.get("startedBy", "unknown"),
            unproven=checked and task.get("healthStatus") != "HEALTHY",
            copied_drain=copied,
        )


def _native_groups(service: ServiceTypeDef) -> tuple[str, ...]:
    balancers = [
        *service.get("loadBalancers", []),
        *(*s.get("loadBalancers", []) for s in service.get("taskSets", [])),
    ]
    arns = {each.get("targetGroupArn") for each in balancers}
    arns |= {b.get("advancedConfiguration", {}).get("alternateTargetGroupArn") for b in balancers}
    return tuple(sorted(filter(None, arns)))
