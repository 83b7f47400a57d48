"""What runs in a cluster. Each `state` is the resource as the API describes it, less its counts."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tagbind_sandbox.aws import AwsError, Json
from tagbind_sandbox.clock import Timer


def invalid(message: str) -> AwsError:
    return AwsError("InvalidParameterException", message)


def short(name_or_arn: str) -> str:
    return name_or_arn.rpartition("/")[2]


def from_tag_list(tags: Iterable[Json]) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in tags}


def to_tag_list(tags: dict[str, str]) -> list[Json]:
    return [{"key": key, "value": value} for key, value in tags.items()]


def counts(tasks: Iterable[Task]) -> tuple[int, int]:
    """How many are running, and how many are on their way there."""
    statuses = Counter(task.state["lastStatus"] for task in tasks)
    return statuses["RUNNING"], statuses["PROVISIONING"] + statuses["PENDING"]


@dataclass(eq=False)
class Cluster:
    name: str
    arn: str
    hosts: dict[str, Host] = field(default_factory=dict)
    services: dict[str, Service] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)


@dataclass(eq=False)
class Resource:
    cluster: Cluster
    arn: str
    state: Json
    tags: dict[str, str]

    def summary(self) -> Json:
        return self.state

    def describe(self, *, tags: bool = True) -> Json:
        return {**self.summary(), "tags": to_tag_list(self.tags) if tags else None}


@dataclass(eq=False)
class Host(Resource):
    """A container instance: an EC2 instance, or an ECS Anywhere machine."""

    zone: str | None
    tasks: dict[str, Task] = field(default_factory=dict)
    ports: set[tuple[int, str]] = field(default_factory=set)
    next_dynamic_port: int = 32768

    @property
    def launch_type(self) -> str:
        return "EXTERNAL" if self.state["ec2InstanceId"].startswith("mi-") else "EC2"

    def summary(self) -> Json:
        running, pending = counts(self.tasks.values())
        return {**self.state, "runningTasksCount": running, "pendingTasksCount": pending}


@dataclass(eq=False)
class Task(Resource):
    definition: Any
    """moto's task definition."""
    host: Host | None
    on_change: Callable[[Task], object] = field(default=lambda _: None)
    """Tells the task's service, if it has one."""
    interface: Any = None
    bindings: dict[str, list[Json]] = field(default_factory=dict)
    """Host ports by container: reserved at placement, but shown only once it runs."""
    timer: Timer | None = None
    protected_until: datetime | None = None

    @property
    def wanted(self) -> bool:
        return bool(self.state["desiredStatus"] == "RUNNING")

    @property
    def running(self) -> bool:
        return bool(self.state["lastStatus"] == "RUNNING")

    @property
    def health_checks(self) -> list[Json]:
        containers = self.definition.container_definitions
        return [each["healthCheck"] for each in containers if each.get("healthCheck")]

    @property
    def ready(self) -> bool:
        """Whether ECS would let it take an older task's place."""
        return self.running and (self.state["healthStatus"] == "HEALTHY" or not self.health_checks)


@dataclass(eq=False)
class Deployment(Resource):
    """One revision of a service's tasks: a rolling deployment, or a task set."""

    definition: Any
    tasks: dict[str, Task] = field(default_factory=dict)
    """Those that have not yet stopped."""

    @property
    def wanted_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.wanted]

    def summary(self) -> Json:
        running, pending = counts(self.tasks.values())
        return {**self.state, "runningCount": running, "pendingCount": pending}


@dataclass(eq=False)
class ServiceDeployment:
    """One release, and its rollback if it has one. `state` is as the API describes it."""

    state: Json
    target: Deployment
    stages: list[tuple[str, float]]
    """Of a blue/green, canary or linear release: those still to end, with their seconds."""
    stage_ends: float | None = None

    @property
    def ongoing(self) -> bool:
        return "finishedAt" not in self.state


@dataclass(eq=False)
class Service(Resource):
    deployments: list[Deployment] = field(default_factory=list)
    """Newest first."""
    tasks: dict[str, Task] = field(default_factory=dict)
    """Stopped ones too, for as long as ECS remembers them."""
    protected: set[Task] = field(default_factory=set)
    """Those with scale-in protection that have not been told to stop."""
    releases: list[ServiceDeployment] = field(default_factory=list)
    """Newest first."""

    @property
    def name(self) -> str:
        return str(self.state["serviceName"])

    @property
    def daemon(self) -> bool:
        return bool(self.state["schedulingStrategy"] == "DAEMON")

    @property
    def rolling(self) -> bool:
        return bool(self.state["deploymentController"]["type"] == "ECS")

    def summary(self) -> Json:
        described = [each.summary() for each in self.deployments]
        return {
            **self.state,
            "runningCount": sum(each["runningCount"] for each in described),
            "pendingCount": sum(each["pendingCount"] for each in described),
            "deployments": described if self.rolling else [],
            "taskSets": None if self.rolling else described,
        }
