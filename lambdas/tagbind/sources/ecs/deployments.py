"""A service's deployments, and what they make of each task: old or new, serving or kept out."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from tagbind.aws.clients import Clients
from tagbind.core.model import Life, Member
from tagbind.core.model.deployments import AWAITING_SHIFT, RETIRED, Deployment
from tagbind.sources.ecs import rollouts
from tagbind.sources.source import LAG

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import DeploymentTypeDef, ServiceTypeDef

_OUTSIDE_PRIMARY_SET = "outside the PRIMARY task set"
_AFTER_THE_SHIFT = ("POST_PRODUCTION_TRAFFIC_SHIFT", "BAKE_TIME", "CLEAN_UP")
# ECS reports a want of capacity nowhere but in the words of a service event.
_NO_ROOM = "unable to place a task"


def read(
    clients: Clients, service: ServiceTypeDef, last: Deployment | None, now: float
) -> Deployment | None:
    """The newest deployment. A service that is being deleted has none, nor one with task sets."""
    listed = [each for each in service.get("deployments", []) if each["status"] != "INACTIVE"]
    primary = next((each for each in listed if each["status"] == "PRIMARY"), None)
    if primary is None or service.get("taskSets") or service["status"] != "ACTIVE":
        return None
    deployment = Deployment(primary["id"], primary["createdAt"].timestamp())
    others = tuple(each["id"] for each in listed if each is not primary)
    # A reply from before the deployment began would end its rollout, and release the old tasks.
    if last and deployment.created < last.created > now - LAG and last.id not in others:
        return last
    if not others:
        return deployment
    staged = service.get("deploymentConfiguration", {}).get("strategy", "ROLLING") != "ROLLING"
    fewest, most = _limits(service, deployment.created, staged=staged)
    deployment = replace(
        deployment,
        others=others,
        arn=service.get("currentServiceDeployment", ""),
        fewest=fewest,
        most=most,
        grace=service.get("healthCheckGracePeriodSeconds", 0),
        unshifted=tuple(id for id in last.unshifted if id in others) if last else (),
    )
    may_await_shift = last is None or last.id != deployment.id or last.id in last.unshifted
    if staged and may_await_shift and primary.get("rolloutState") != "COMPLETED":
        return _with_stage(clients, deployment, last, listed)
    return deployment


def _limits(service: ServiceTypeDef, created: float, *, staged: bool) -> tuple[int, int]:
    desired, percents = service["desiredCount"], service.get("deploymentConfiguration", {})
    if staged:
        return desired, 2 * desired
    fewest = math.ceil(desired * percents.get("minimumHealthyPercent", 100) / 100)
    crowded = service.get("schedulingStrategy") == "DAEMON" or any(
        _NO_ROOM in event["message"] and event["createdAt"].timestamp() >= created
        for event in service.get("events", [])
    )
    return fewest, desired if crowded else desired * percents.get("maximumPercent", 200) // 100


def _with_stage(
    clients: Clients,
    deployment: Deployment,
    last: Deployment | None,
    listed: list[DeploymentTypeDef],
) -> Deployment:
    """Green stays out of the groups until ECS has moved all production traffic to it."""
    blue = set(deployment.others).difference(deployment.unshifted)
    if not any(each["runningCount"] for each in listed if each["id"] in blue):
        return deployment
    status, stage = rollouts.status(clients, deployment.arn)
    if status.startswith("ROLLBACK"):
        # Blue is PRIMARY again, and returns at once. Green that never served stays out.
        waits = bool(last and deployment.id in last.unshifted)
    else:
        waits = not (status == rollouts.IN_PROGRESS and stage in _AFTER_THE_SHIFT)
    if not waits:
        return deployment
    return replace(deployment, unshifted=(*deployment.unshifted, deployment.id), stage=stage)


def rank(
    member: Member, service: ServiceTypeDef, deployment: Deployment | None, retired: Collection[str]
) -> Member:
    """The task in its place among the service's deployments or task sets."""
    if member.state in (RETIRED, AWAITING_SHIFT, _OUTSIDE_PRIMARY_SET):
        member = replace(member, life=Life.SERVING, state="")
    life, state, current = Life.SERVING, "", member.current
    if sets := service.get("taskSets"):
        primary = [each for each in sets if each.get("status") == "PRIMARY"]
        current = any(member.revision in (s["id"], s.get("externalId")) for s in primary)
        if not current:
            life, state = Life.LEAVING, _OUTSIDE_PRIMARY_SET
    elif deployment:
        # A serving task of a deployment that the reply does not list is newer than the reply.
        current = member.revision == deployment.id or (
            member.life == Life.SERVING and member.revision not in deployment.others
        )
        if member.revision in deployment.unshifted:
            life, state = Life.OUT, AWAITING_SHIFT
        elif deployment.others and member.id in retired:
            life, state = Life.OUT, RETIRED
    if member.life != Life.SERVING:
        life, state = member.life, member.state
    unproven = member.unproven and current and bool(deployment and deployment.others)
    before = member.life, member.state, member.current, member.unproven
    if (life, state, current, unproven) == before:
        return member
    return replace(member, life=life, state=state, current=current, unproven=unproven)
