"""The three functions and the queues that feed them.

No concurrency is reserved: a new account has too little to reserve any, and the deployment would
fail. The event source mappings cap it instead.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aws_cdk import Aws, CfnCondition, Duration, Fn, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sqs as sqs
from aws_cdk.aws_lambda_event_sources import SqsEventSource
from constructs import Construct

from tagbind_cdk.permissions import Permissions
from tagbind_cdk.roles import Role
from tagbind_cdk.settings import Settings
from tagbind_cdk.storage import Storage
from tagbind_cdk.switch import Switch, override
from tagbind_package.code import RUNTIME

# Lambda has been known to lack the RecursiveLoop setting here, and outside the `aws` partition.
REGIONS_WITHOUT_LOOP_SETTING = ("ap-southeast-6", "mx-central-1")
# Memory buys processor: a whole one at 1,769 MB. The router is brief and on every change's path.
# The reconciler is on it too, but is also billed for all the time that audits wait for ELB.
MEMORY = {"Router": 1769, "Sweeper": 512, "Reconciler": 1024}


@dataclass(frozen=True)
class Hosting:
    """What the functions run, and where."""

    code: lambda_.Code
    # CDK's VPC arguments for the reconciler. Only it resolves names, and so needs private DNS.
    network: Mapping[str, Any] = field(default_factory=dict)


class Functions:
    def __init__(
        self,
        scope: Construct,
        settings: Settings,
        storage: Storage,
        environment: Mapping[str, str],
        hosting: Hosting,
    ) -> None:
        self._scope = scope
        self._settings = settings
        self._environment = environment
        self._hosting = hosting
        self.role_arns: dict[str, str] = {}
        permissions = Permissions(settings, storage)

        self.router = self._function(
            "Router", "turns events into work", permissions.router, timeout=Duration.seconds(30)
        )
        _consume(self.router, storage.events, batch_size=10, max_concurrency=4)

        self.sweeper = self._function(
            "Sweeper",
            "finds what events missed",
            permissions.sweeper,
            timeout=Duration.seconds(120),
            # The next sweep is the retry; a late one would only overlap it.
            retry_attempts=0,
        )
        retries = self.sweeper.node.find_child("EventInvokeConfig")
        override(retries, "MaximumEventAgeInSeconds", settings.sweep_seconds)

        self.reconciler = self._function(
            "Reconciler",
            "registers and deregisters targets",
            permissions.reconciler,
            # ELB takes no fencing token, so a pass must be dead before its 40 s lease expires.
            timeout=Duration.seconds(30),
            **hosting.network,
        )
        # It waits by sending itself delayed messages, which Lambda would stop as a loop.
        _has_loop_setting(scope).set(self.reconciler, "RecursiveLoop", "Allow")
        # One message at a time, so that a slow group never delays another.
        _consume(self.reconciler, storage.work, batch_size=1, max_concurrency=24)
        _consume(self.reconciler, storage.urgent, batch_size=1, max_concurrency=8)

    def _function(
        self, name: str, purpose: str, grant: Callable[[Role], None], **options: Any
    ) -> lambda_.Function:
        settings = self._settings
        log_group = logs.LogGroup(self._scope, f"{name}Logs", removal_policy=RemovalPolicy.DESTROY)
        override(log_group, "RetentionInDays", settings.log_retention_days)
        settings.has("encryption_key").set(log_group, "KmsKeyId", settings.encryption_key)

        # CDK's default role may write to every log group in the account.
        lambda_service = iam.ServicePrincipal("lambda.amazonaws.com")
        role = Role(self._scope, f"{name}Role", settings, assumed_by=lambda_service)
        log_group.grant_write(role)
        grant(role)
        self.role_arns[name] = role.role_arn
        return lambda_.Function(
            self._scope,
            name,
            description=f"{settings.prefix} {name.lower()}: {purpose}",
            code=self._hosting.code,
            handler=f"tagbind.handlers.{name.lower()}.handler",
            runtime=lambda_.Runtime(RUNTIME, lambda_.RuntimeFamily.PYTHON),
            architecture=lambda_.Architecture.ARM_64,
            memory_size=MEMORY[name],
            environment=self._environment,
            role=role,
            log_group=log_group,
            **options,
        )


def _has_loop_setting(scope: Construct) -> Switch:
    """Where Lambda lacks the setting, naming it would fail the deployment."""
    elsewhere = (
        Fn.condition_not(Fn.condition_equals(Aws.REGION, region))
        for region in REGIONS_WITHOUT_LOOP_SETTING
    )
    expression = Fn.condition_and(Fn.condition_equals(Aws.PARTITION, "aws"), *elsewhere)
    return Switch(CfnCondition(scope, "HasLoopSetting", expression=expression))


def _consume(
    function: lambda_.Function, queue: sqs.IQueue, *, batch_size: int, max_concurrency: int
) -> None:
    # No batching window: on a quiet queue, any window can hold a message for 20 seconds.
    function.add_event_source(
        SqsEventSource(
            queue,
            batch_size=batch_size,
            max_concurrency=max_concurrency,
            report_batch_item_failures=True,
        )
    )
