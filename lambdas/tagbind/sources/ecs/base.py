"""What the sources of services and of standalone tasks share."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from tagbind.core.findings import Code, Finding
from tagbind.core.model import Life, Member, Note, Workload
from tagbind.key import Key
from tagbind.sources.ec2 import machines
from tagbind.sources.ecs import tasks
from tagbind.sources.ecs.containers import Containers, Definition
from tagbind.sources.source import Permission, Source

OPTIONS = ("port", "named-port", "vpc")


class EcsSource(Source):
    permissions = (
        *machines.PERMISSIONS,
        Permission("ec2:DescribeSubnets"),
        Permission("ecs:DescribeContainerInstances", "container-instance/*"),
        Permission("ecs:DescribeServiceDeployments", "service/*"),
        Permission("ecs:DescribeServiceDeployments", "service-deployment/*"),
        Permission("ecs:DescribeServices", "service/*"),
        Permission("ecs:DescribeTaskDefinition"),
        Permission("ecs:DescribeTasks", "task/*"),
        Permission("ecs:GetTaskProtection", "task/*"),
        Permission("ecs:ListTasks"),
        Permission("ssm:DescribeInstanceInformation"),
    )
    service = "ecs"

    @cached_property
    def containers(self) -> Containers:
        return Containers(self.clients, self.keys)

    def after_event(self, member: Member, note: Note) -> Member:
        life = Life.LEAVING if note.fact == tasks.STOPPING else Life.OUT
        return replace(member, life=life, state=note.fact)

    def identify(self, arn: str, path: str) -> Key | None:
        # ARNs of the old format name no cluster, and cannot be tagged either.
        return self.key(path) if "/" in path else None

    def recheck(self, workload: Workload, now: float) -> float | None:
        return 1 if tasks.is_awaited(workload.members, workload.notes, now) else None

    def misplaced(self, name: str, tags: Mapping[str, str], on: Definition) -> tuple[Finding, ...]:
        if self.keys.select in tags or not on.has_selector:
            return ()
        message = f"{self.keys.select} is on the task definition {on.name}, where it does nothing."
        return (Finding(Code.TAG_MISPLACED, name, message, f"Put it on the {self.kind} {name}."),)
