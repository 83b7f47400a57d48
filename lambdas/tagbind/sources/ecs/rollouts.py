"""The calls that hold a deployment and roll it back: task protection and service deployments."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tagbind.aws.clients import Clients
from tagbind.aws.errors import ReadError, unless_gone
from tagbind.aws.shapes import chunks
from tagbind.key import Key
from tagbind.sources.ecs.containers import task_id

IN_PROGRESS = "IN_PROGRESS"
TASKS_PER_UPDATE = 10
_TASKS_PER_GET = 100
# The failures that say a task has stopped or is about to, so that its protection no longer matters.
ENDED = ("MISSING", "TASK_STOPPING_OR_STOPPED")


class Protections(NamedTuple):
    expiries: dict[str, float]  # By task. 0: it is not protected.
    failures: dict[str, str]  # ECS's reason, by task.


def read_protection(clients: Clients, service: Key, ids: Sequence[str]) -> Protections:
    found = Protections({}, dict.fromkeys(ids, "MISSING"))
    for batch in chunks(ids, _TASKS_PER_GET):
        with unless_gone():
            expiries, failures = _parse(
                clients.ecs.get_task_protection(cluster=_cluster(service), tasks=batch)
            )
            found.expiries.update(expiries)
            found.failures.update(failures)
    for id in found.expiries:
        found.failures.pop(id, None)
    return found


def protect(clients: Clients, service: Key, ids: Sequence[str], minutes: int) -> Protections:
    """A task that is in neither mapping may or may not be protected."""
    reply = clients.ecs.update_task_protection(
        cluster=_cluster(service), tasks=ids, protectionEnabled=True, expiresInMinutes=minutes
    )
    expiries, failures = _parse(reply)
    # ECS may refuse a retry because the first attempt, whose reply was lost, has worked.
    if reply["ResponseMetadata"].get("RetryAttempts"):
        failures = {id: why for id, why in failures.items() if why in ENDED}
    return Protections(expiries, failures)


def release(clients: Clients, service: Key, ids: Sequence[str]) -> Protections:
    return _parse(
        clients.ecs.update_task_protection(
            cluster=_cluster(service), tasks=ids, protectionEnabled=False
        )
    )


def status(clients: Clients, arn: str) -> tuple[str, str]:
    """A service deployment's status and its lifecycle stage."""
    if not arn:
        raise ReadError("ECS names no current service deployment")
    reply = clients.ecs.describe_service_deployments(serviceDeploymentArns=[arn])
    for found in reply["serviceDeployments"]:
        return found["status"], found.get("lifecycleStage", "")
    raise ReadError(f"ECS could not describe {arn}")


def roll_back(clients: Clients, arn: str) -> None:
    clients.ecs.stop_service_deployment(serviceDeploymentArn=arn, stopType="ROLLBACK")


def _cluster(service: Key) -> str:
    return service.id.partition("/")[0]


def _parse(reply: Mapping[str, Any]) -> Protections:
    return Protections(
        {
            task_id(task): task["expirationDate"].timestamp() if task["protectionEnabled"] else 0
            for task in reply.get("protectedTasks", [])
        },
        {each["arn"].rpartition("/")[2]: each["reason"] for each in reply.get("failures", [])},
    )
