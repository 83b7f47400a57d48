"""Everything that tagbind's roles may do, in one place for a reviewer.

Actions are spelt out, because CDK's `grant_*` methods allow more than tagbind calls. No role can
write a tag, a listener or a target group's settings, so tagbind cannot widen its own mandate.
`make generate` writes the resulting policies to infra/policies.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sqs as sqs

from tagbind.sources.manifest import read_permissions
from tagbind_cdk.roles import Role
from tagbind_cdk.settings import Settings
from tagbind_cdk.storage import Storage

TARGET_GROUPS = ("elasticloadbalancing", "targetgroup/*")
AUTO_SCALING_GROUPS = ("autoscaling", "autoScalingGroup:*:autoScalingGroupName/*")
FUNCTIONS = ("lambda", "function:*")
SERVICES = ("ecs", "service/*")

TABLE_WRITES = ["dynamodb:BatchWriteItem", "dynamodb:PutItem", "dynamodb:UpdateItem"]
# ELB takes a function or a load balancer as a target only from its own account.
LOCAL_SERVICES = ("elasticloadbalancing", "lambda")
ONLY_FOR_ELB = {"StringEquals": {"lambda:Principal": "elasticloadbalancing.amazonaws.com"}}

type Statements = list[iam.PolicyStatement]


@dataclass(frozen=True)
class Permissions:
    """Grants each function's role what it needs."""

    settings: Settings
    storage: Storage

    def router(self, role: Role) -> None:
        self._common(role)
        role.allow([self._write_requests(), self._send(self.storage.dead_letters)])

    def sweeper(self, role: Role) -> None:
        self._common(role)
        self._members(role)
        role.allow([self._write_requests(), *_discovery()])

    def reconciler(self, role: Role) -> None:
        settings = self.settings
        self._common(role)
        self._members(role)
        write_items = _allow([*TABLE_WRITES, "dynamodb:DeleteItem"], self.storage.table.table_arn)
        role.allow([write_items, self._send(self.storage.dead_letters)])
        role.allow([_group_reads(), *_workload_reads()])
        writes = _target_writes(settings.prefix) + _rollout_writes(settings.prefix)
        role.allow_if(settings.lacks("observe"), "Writes", writes)
        role.allow_if(settings.has("vpc_id"), "Vpc", _network_interfaces(), needed_at_creation=True)

    def _write_requests(self) -> iam.PolicyStatement:
        """Lets a role ask for work, but not write ownership, which decides what is removed."""
        partitions = [f"{self.settings.prefix}/{name}" for name in ("jobs/*", "inbox/*", "control")]
        only_those = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": partitions}}
        return _allow(TABLE_WRITES, self.storage.table.table_arn, only_those)

    def _send(self, queue: sqs.IQueue) -> iam.PolicyStatement:
        return _allow(["sqs:SendMessage"], queue.queue_arn)

    def _common(self, role: Role) -> None:
        settings, storage = self.settings, self.storage
        read_items = _allow(["dynamodb:BatchGetItem", "dynamodb:Query"], storage.table.table_arn)
        role.allow([read_items, self._send(storage.work), self._send(storage.urgent)])
        if has_key := settings.has("encryption_key"):
            services = [f"{name}.{Aws.REGION}.amazonaws.com" for name in ("dynamodb", "sqs")]
            use = _allow(
                ["kms:Decrypt", "kms:GenerateDataKey"],
                str(settings.encryption_key),
                {"StringEquals": {"kms:ViaService": services}},
            )
            role.allow_if(has_key, "Key", [use])

    def _members(self, role: Role) -> None:
        settings = self.settings
        if has_members := settings.has("accounts"):
            assume = _allow(
                ["sts:AssumeRole"],
                f"arn:{Aws.PARTITION}:iam::*:role/{settings.member_role}",
                {"StringEquals": {"aws:ResourceAccount": list(settings.accounts)}},
            )
            role.allow_if(has_members, "Members", [assume])


def member(role: Role, settings: Settings) -> None:
    """What the installation may do in a member account: read workloads and hold rollouts."""
    role.allow(_discovery() + _workload_reads(without=LOCAL_SERVICES))
    role.allow_if(settings.lacks("observe"), "Writes", _rollout_writes(settings.prefix))


def _discovery() -> Statements:
    return [_allow(["autoscaling:DescribeAutoScalingGroups", "tag:GetResources"], "*")]


def _workload_reads(without: Collection[str] = ()) -> Statements:
    """What the sources declare, but for the actions of some services."""
    statements = []
    for (service, resource), declared in read_permissions().items():
        if actions := [action for action in declared if action.partition(":")[0] not in without]:
            statements.append(_allow(actions, _arn(service, resource) if resource else "*"))
    return statements


def _group_reads() -> iam.PolicyStatement:
    # IAM cannot limit these to a resource.
    actions = [
        "cloudwatch:GetMetricData",
        "ec2:DescribeSubnets",
        "elasticloadbalancing:DescribeTags",
        "elasticloadbalancing:DescribeTargetGroupAttributes",
        "elasticloadbalancing:DescribeTargetGroups",
        "elasticloadbalancing:DescribeTargetHealth",
    ]
    return _allow(actions, "*")


# Giving needs the owner's tag. Taking back must not, or removing the tag would strand the
# target, the permission or the hook.


def _target_writes(prefix: str) -> Statements:
    groups, functions = _arn(*TARGET_GROUPS), _arn(*FUNCTIONS)
    return [
        _allow(["elasticloadbalancing:RegisterTargets"], groups, _carries(f"{prefix}:accept")),
        _allow(["elasticloadbalancing:DeregisterTargets"], groups),
        _allow(["lambda:AddPermission"], functions, ONLY_FOR_ELB | _carries(f"{prefix}:select")),
        _allow(["lambda:RemovePermission"], functions, ONLY_FOR_ELB),
    ]


def _rollout_writes(prefix: str) -> Statements:
    groups = _arn(*AUTO_SCALING_GROUPS)
    return [
        _allow(["autoscaling:PutLifecycleHook"], groups, _carries(f"{prefix}:select")),
        # A node group's own tags do not reach its Auto Scaling groups, which EKS marks instead.
        _allow(["autoscaling:PutLifecycleHook"], groups, _carries("eks:nodegroup-name")),
        _allow(
            [
                "autoscaling:DeleteLifecycleHook",
                "autoscaling:RecordLifecycleActionHeartbeat",
                "autoscaling:CompleteLifecycleAction",
            ],
            groups,
        ),
        _allow(["autoscaling:CancelInstanceRefresh"], groups, _carries(f"{prefix}:select")),
        # A task has its service's tags only if the service copies them, so none can be required.
        _allow(["ecs:UpdateTaskProtection"], _arn("ecs", "task/*")),
        # IAM checks both the service and its deployment, and only the service has tags.
        _allow(["ecs:StopServiceDeployment"], _arn(*SERVICES), _carries(f"{prefix}:select")),
        _allow(["ecs:StopServiceDeployment"], _arn("ecs", "service-deployment/*")),
    ]


def _network_interfaces() -> Statements:
    """What Lambda itself needs to put a function in a VPC, denied to the function's code."""
    writes = [
        "ec2:CreateNetworkInterface",
        "ec2:DeleteNetworkInterface",
        "ec2:AssignPrivateIpAddresses",
        "ec2:UnassignPrivateIpAddresses",
    ]
    return [
        _allow([*writes, "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets"], "*"),
        iam.PolicyStatement(
            effect=iam.Effect.DENY,
            actions=writes,
            resources=["*"],
            conditions={"ArnLike": {"lambda:SourceFunctionArn": _arn(*FUNCTIONS)}},
        ),
    ]


def _carries(tag: str) -> dict[str, dict[str, str]]:
    return {"Null": {f"aws:ResourceTag/{tag}": "false"}}


def _arn(service: str, resource: str) -> str:
    return f"arn:{Aws.PARTITION}:{service}:{Aws.REGION}:{Aws.ACCOUNT_ID}:{resource}"


def _allow(
    actions: list[str], resource: str, conditions: Mapping[str, Any] | None = None
) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=actions, resources=[resource], conditions=conditions)
