"""The properties as CloudFormation parameters, for the templates that need no CDK."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from aws_cdk import Aws, CfnCondition, CfnMapping, CfnParameter, Fn, Stack, Token

from tagbind_cdk.settings import LOG_RETENTION_DAYS, SHAPES, Settings
from tagbind_cdk.switch import Switch
from tagbind_package import parameter_name

DESCRIPTIONS = {
    "prefix": "Starts the name of every tag, hook and alarm",
    "observe": "true: plan and report only",
    "sweep_minutes": "How often tags are listed and names resolved",
    "audit_minutes": "How often members and targets are read with no sign of a change",
    "elb_rate_share": "tagbind's part of the account's ELB call rate",
    "accounts": "Other accounts whose workloads may join",
    "alarm_topic": "An SNS topic's ARN. Empty: a topic of its own",
    "alarm_email": "An address to subscribe to the alarm topic",
    "dashboard": "false: leave out the CloudWatch dashboard",
    "log_retention_days": "How long logs are kept",
    "permissions_boundary": "A managed policy's name or ARN, for every role",
    "encryption_key": "A KMS key's ARN, for the table, the queues, the logs and the topic",
    "vpc_id": "Runs the reconciler in this VPC, to resolve private names",
    "subnet_ids": "The reconciler's subnets, with a route to AWS's APIs",
    "security_group_ids": "The reconciler's security groups. Empty: a new one",
    "name_servers": "IP addresses to ask for DNS names",
    "installation_roles": "The installation's output Roles",
}
LISTS = ("accounts", "subnet_ids", "security_group_ids", "name_servers", "installation_roles")
REQUIRED = ("installation_roles",)
FLAGS = ("observe", "dashboard")
# CloudFormation cannot multiply, so what follows from a number is looked up among these choices.
CHOICES: dict[str, Sequence[float]] = {
    "sweep_minutes": (1, 2, 3, 5, 10, 15, 30, 60),
    "audit_minutes": (1, 2, 3, 5, 10, 15, 30, 60, 120, 360, 720, 1440),
    "elb_rate_share": (0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1),
    "log_retention_days": LOG_RETENTION_DAYS,
}
PATTERNS = SHAPES | {
    "name_servers": (r"(\d{1,3}\.){3}\d{1,3}|[0-9a-fA-F]*:[0-9a-fA-F:.]+", "IP addresses")
}


class Parameters:
    """Declares a parameter for each name, and the conditions and mappings that are asked for."""

    def __init__(self, stack: Stack, names: Sequence[str]) -> None:
        self._stack = stack
        self._declared = {name: _declare(stack, name) for name in names}
        self.condition: Callable[[str, bool], Any] = cache(self._condition)
        self._mapping = cache(lambda name: CfnMapping(stack, f"By{parameter_name(name)}"))

    def __getitem__(self, name: str) -> Any:
        parameter = self._declared[name]
        return parameter.value_as_list if name in LISTS else parameter.value_as_string

    def settings(self) -> Settings:
        values = {name: self[name] for name in self._declared if hasattr(Settings, name)}
        # A name serves in every account of a StackSet, where an ARN would fit only one.
        boundary = self["permissions_boundary"]
        is_arn = Fn.condition_equals(Fn.select(0, Fn.split(":", boundary)), "arn")
        values["permissions_boundary"] = Switch(
            CfnCondition(self._stack, "BoundaryIsArn", expression=is_arn)
        ).text(boundary, f"arn:{Aws.PARTITION}:iam::{Aws.ACCOUNT_ID}:policy/{boundary}")
        return _Deferred(parameters=self, **values)

    def look_up[T: (int, str)](self, name: str, label: str, formula: Callable[[Any], T]) -> T:
        mapping = self._mapping(name)
        for choice in CHOICES[name]:
            mapping.set_value(str(choice), label, formula(choice))
        found = Fn.find_in_map(mapping.logical_id, self[name], label)
        is_text = isinstance(formula(CHOICES[name][0]), str)
        return cast(T, found if is_text else Token.as_number(found))

    def _condition(self, name: str, given: bool) -> CfnCondition:
        value = Fn.join("", self[name]) if name in LISTS else self[name]
        absent = Fn.condition_equals(value, "false" if name in FLAGS else "")
        return CfnCondition(
            self._stack,
            f"{'Has' if given else 'No'}{parameter_name(name)}",
            expression=Fn.condition_not(absent) if given else absent,
        )


@dataclass(frozen=True, kw_only=True)
class _Deferred(Settings):
    parameters: Parameters

    def has(self, name: str) -> Switch:
        return Switch(self.parameters.condition(name, True))

    def lacks(self, name: str) -> Switch:
        return Switch(self.parameters.condition(name, False))

    def derive[T: (int, str)](self, name: str, label: str, formula: Callable[[Any], T]) -> T:
        return self.parameters.look_up(name, label, formula)


def _declare(stack: Stack, name: str) -> CfnParameter:
    default = getattr(Settings, name, None)
    options: dict[str, Any]
    if name in FLAGS:
        options = {"default": str(default).lower(), "allowed_values": ["true", "false"]}
    elif name in CHOICES:
        choices = list(map(str, CHOICES[name]))
        options = {"default": str(default), "allowed_values": choices}
    else:
        pattern, expected = PATTERNS[name]
        may_be_empty = not default and name not in REQUIRED
        options = {
            "type": "CommaDelimitedList" if name in LISTS else "String",
            "default": "" if may_be_empty else default,
            "allowed_pattern": f"({pattern})?" if may_be_empty else pattern,
            "constraint_description": f"must be {expected}",
        }
    return CfnParameter(stack, parameter_name(name), description=DESCRIPTIONS[name], **options)
