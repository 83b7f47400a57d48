"""boto3 clients, each made on first use so that a handler pays only for those it calls."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config
from botocore.handlers import add_recursion_detection_header

if TYPE_CHECKING:
    from types_boto3_autoscaling import AutoScalingClient
    from types_boto3_cloudwatch import CloudWatchClient
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_ec2 import EC2Client
    from types_boto3_ecs import ECSClient
    from types_boto3_eks import EKSClient
    from types_boto3_elbv2 import ElasticLoadBalancingv2Client
    from types_boto3_lambda import LambdaClient
    from types_boto3_rds import RDSClient
    from types_boto3_resourcegroupstaggingapi import ResourceGroupsTaggingAPIClient
    from types_boto3_sqs import SQSClient
    from types_boto3_ssm import SSMClient
    from types_boto3_sts import STSClient

from tagbind.aws.meter import STATE_SERVICES, Meter

# A call gives up well inside a handler's time-out. Longer retries are delayed messages.
CONFIG = Config(
    connect_timeout=2,
    read_timeout=5,
    retries={"mode": "standard", "total_max_attempts": 3},
    user_agent_extra="tagbind",
)
# The table and the queues answer in milliseconds, so an attempt that hangs is soon repeated.
_STATE_CONFIG = CONFIG.merge(Config(connect_timeout=1, read_timeout=2))


def _on_first_use(service: str) -> Any:
    return property(lambda clients: clients._client(service))


class Clients:
    autoscaling: AutoScalingClient = _on_first_use("autoscaling")
    cloudwatch: CloudWatchClient = _on_first_use("cloudwatch")
    dynamodb: DynamoDBClient = _on_first_use("dynamodb")
    ec2: EC2Client = _on_first_use("ec2")
    ecs: ECSClient = _on_first_use("ecs")
    eks: EKSClient = _on_first_use("eks")
    elb: ElasticLoadBalancingv2Client = _on_first_use("elbv2")
    functions: LambdaClient = _on_first_use("lambda")
    rds: RDSClient = _on_first_use("rds")
    sqs: SQSClient = _on_first_use("sqs")
    ssm: SSMClient = _on_first_use("ssm")
    sts: STSClient = _on_first_use("sts")
    tagging: ResourceGroupsTaggingAPIClient = _on_first_use("resourcegroupstaggingapi")

    def __init__(self, make: Callable[..., Any] | None = None, meter: Meter | None = None) -> None:
        """`make` is a session's `client` method; by default, the default session's."""
        self.make: Callable[..., Any] = make or boto3.client
        self.meter = meter or Meter()
        self._made: dict[str, Any] = {}

    def _client(self, service: str) -> Any:
        if service not in self._made:
            self._made[service] = self._build(service)
        return self._made[service]

    def _build(self, service: str) -> Any:
        client = self.make(service, config=_STATE_CONFIG if service in STATE_SERVICES else CONFIG)
        self.meter.watch(client)
        # The reconciler waits by sending itself messages. With this header, Lambda would take that
        # for a loop and stop it, in Regions where the stack cannot turn the detection off.
        client.meta.events.unregister("before-call", add_recursion_detection_header)
        return client
