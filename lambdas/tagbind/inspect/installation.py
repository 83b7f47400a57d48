"""The account and the deployment in it, reached with the user's credentials.

Stored times are AWS's, so "now" is the Date of the last reply and never this machine's clock.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any

import boto3
from aws_lambda_powertools import Logger
from botocore.config import Config
from botocore.exceptions import ClientError

from tagbind.app import App
from tagbind.aws import errors
from tagbind.aws.clients import CONFIG, Clients
from tagbind.aws.meter import STATE_SERVICES
from tagbind.inspect.failures import InspectError
from tagbind.settings import Settings

type Progress = Callable[[str], None]

DEFAULT_STACK = "Tagbind"
_OUTPUT = "tagbind deployment"
# Half of ELB's burst, then a little under the deployment's share of the rate, to make up for it.
_ELB_BURST, _ELB_PACE = 20, 0.92
# Further from AWS than a Lambda is, and with no time-out to stay inside.
_PATIENT = Config(
    connect_timeout=5, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 4}
)


@dataclass(frozen=True, slots=True)
class Deployment:
    settings: Settings
    sweeper: str
    since: float


class Installation:
    def __init__(
        self, make: Callable[..., Any], progress: Progress, stack: str | None = None
    ) -> None:
        """`make` is a session's `client` method. `progress` is told what is taking the time."""
        self.progress = progress
        self.stack = stack or DEFAULT_STACK
        self.now = time.time()
        self.calls = 0  # To the control plane: all but DynamoDB and SQS.
        self._make = make
        self._elb_spent_until = 0.0
        cloudformation = self.client("cloudformation")
        self.region: str = cloudformation.meta.region_name
        self.partition: str = cloudformation.meta.partition
        self.deployment = self._find(cloudformation)
        settings = self.deployment.settings if self.deployment else self._undeployed()
        self.app = App(settings, Clients(self.client))
        # The controllers' code logs to stdout, which here is for the answer alone.
        self.app.log = Logger(service="inspect", level="CRITICAL")

    def client(self, service: str, config: Config = CONFIG) -> Any:
        client = self._make(service, config=config.merge(_PATIENT))
        client.meta.events.register("response-received", self._read_the_date)
        if service not in STATE_SERVICES:
            client.meta.events.register("before-call", self._count)
        if service == "elbv2":
            client.meta.events.register("before-call", self._pace)
        return client

    def require(self) -> Deployment:
        if self.deployment is None:
            raise InspectError(
                f"There is no stack {self.stack} in {self.region}. "
                "Deploy tagbind, or pass --stack, --region or --profile."
            )
        return self.deployment

    def track[T](self, items: Sequence[T], text: str) -> Iterator[T]:
        for done, item in enumerate(items):
            if done:
                self.progress(f"{text}: {done / len(items):.0%}")
            yield item

    def _undeployed(self) -> Settings:
        return Settings(account=self.client("sts").get_caller_identity()["Account"])

    def _find(self, cloudformation: Any) -> Deployment | None:
        try:
            (stack,) = cloudformation.describe_stacks(StackName=self.stack)["Stacks"]
        except ClientError as error:
            if errors.code(error) == "ValidationError" and "does not exist" in str(error):
                return None
            raise
        outputs = [o for o in stack.get("Outputs", []) if o.get("Description") == _OUTPUT]
        if len(outputs) != 1:
            raise InspectError(
                f"The stack {self.stack} ({stack['StackStatus']}) holds {len(outputs)} "
                "installations of tagbind. Pass --stack with one that holds exactly one."
            )
        variables = json.loads(outputs[0]["OutputValue"])
        try:
            settings = Settings.read(variables)
        except KeyError:
            raise InspectError(
                f"The stack {self.stack} runs an older tagbind than this command. "
                "Upgrade it: run cdk deploy."
            ) from None
        return Deployment(
            replace(settings, resolve_names=False),
            variables["TAGBIND_SWEEPER"],
            stack["CreationTime"].timestamp(),
        )

    def _read_the_date(self, response_dict: dict[str, Any] | None, **_: object) -> None:
        if response_dict and (date := response_dict["headers"].get("date")):
            self.now = parsedate_to_datetime(date).timestamp()

    def _count(self, **_: object) -> None:
        self.calls += 1

    def _pace(self, **_: object) -> None:
        cost, now = 1 / (self.app.settings.elb_rate * _ELB_PACE), time.monotonic()
        self._elb_spent_until = max(self._elb_spent_until, now) + cost
        if (early := self._elb_spent_until - now - _ELB_BURST * cost) > 0:
            time.sleep(early)


def connect(
    progress: Progress,
    stack: str | None = None,
    profile: str | None = None,
    region: str | None = None,
) -> Installation:
    # The AWS CLI and the CDK read AWS_REGION, and boto3 does not.
    region = region or os.environ.get("AWS_REGION")
    session = boto3.Session(profile_name=profile, region_name=region)
    return Installation(session.client, progress, stack)
