"""The properties of an installation, checked at synth.

A bad value that reached the functions would fail on every invocation, after a deployment that
looked successful. Here it costs one line that names the property and what it may be.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from aws_cdk import Aws, Fn, Token

from tagbind_cdk.switch import Switch

# ELB allows an account this many calls a second in each Region, across all its own tools.
ELB_CALLS_PER_SECOND = 10
# One event pattern names them all, and EventBridge allows it 2,048 characters.
MOST_ACCOUNTS = 100
LOG_RETENTION_DAYS = (
    *(1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545),
    *(731, 1096, 1827, 2192, 2557, 2922, 3288, 3653),
)

# What a value must look like, and how to say so. The templates' parameters share these.
SHAPES = {
    # The prefix also names a lifecycle hook and a Lambda policy statement, whose alphabets are
    # narrower than a tag's. AWS reserves tag keys that start with "aws:".
    "prefix": (
        r"(?!aws$)[a-z][a-z0-9-]{0,31}",
        "1 to 32 lower-case letters, digits or hyphens that start with a letter, except 'aws'",
    ),
    "accounts": (r"[0-9]{12}", "account ids of 12 digits, like 111122223333"),
    "alarm_email": (r"[^@\s,]+@[^@\s,]+\.[^@\s,]+", "one e-mail address"),
    "alarm_topic": (r"arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+", "a standard SNS topic's ARN"),
    "encryption_key": (
        r"arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+",
        "a KMS key's ARN (an alias will not do)",
    ),
    "installation_roles": (
        r"arn:[a-z-]+:iam::\d{12}:role/[\w+=.@/-]+",
        "role ARNs, as in the installation's output Roles",
    ),
    "permissions_boundary": (
        r"(arn:[a-z-]+:iam::(\d{12}|aws):policy/)?[\w+=,.@/-]+",
        "a managed policy's ARN or name",
    ),
    "stack_name": (r"[A-Za-z][A-Za-z0-9-]{0,127}", "a letter, then letters, digits or hyphens"),
    "vpc_id": (r"vpc-[0-9a-f]+", "an id like vpc-0a1b2c3d"),
    "subnet_ids": (r"subnet-[0-9a-f]+", "ids like subnet-0a1b2c3d"),
    "security_group_ids": (r"sg-[0-9a-f]+", "ids like sg-0a1b2c3d"),
}


class InvalidProperty(ValueError):
    """A property that cannot be deployed. The message is one line, fit to show as it is."""

    def __init__(self, name: str, value: object, expected: str) -> None:
        super().__init__(f"{name} must be {expected}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    """In a template, any of these is a reference to a parameter. Pass it on as it is, and use
    `has`, `lacks` and `derive` in place of `if` and arithmetic."""

    prefix: str = "tagbind"
    observe: bool = False
    sweep_minutes: int = 1
    audit_minutes: int = 5
    elb_rate_share: float = 0.5
    accounts: Sequence[str] = ()
    alarm_topic: str | None = None
    alarm_email: str | None = None
    dashboard: bool = True
    log_retention_days: int = 30
    permissions_boundary: str | None = None
    encryption_key: str | None = None
    vpc_id: str | None = None
    name_servers: Sequence[str] = ()

    def has(self, name: str) -> Switch:
        """Whether a property is given, or true."""
        return Switch(bool(getattr(self, name)))

    def lacks(self, name: str) -> Switch:
        return Switch(not getattr(self, name))

    def derive[T: (int, str)](self, name: str, label: str, formula: Callable[[Any], T]) -> T:
        """A function of a numeric property. A template holds it as a look-up called `label`."""
        return formula(getattr(self, name))

    @property
    def sweep_seconds(self) -> int:
        return self.derive("sweep_minutes", "Period", lambda minutes: int(minutes * 60))

    @property
    def member_role(self) -> str:
        """Its name in every member account. IAM is global, while an installation is regional."""
        return f"{self.prefix}-member-{Aws.REGION}"

    @property
    def member_bus(self) -> str:
        """The name of the installation's bus, to which members forward their events."""
        return f"{self.prefix}-members"

    def environment(self) -> dict[str, str]:
        """These settings as the functions and the `tagbind` command read them."""
        return {
            "TAGBIND_PREFIX": self.prefix,
            "TAGBIND_OBSERVE": self.has("observe").text("true", "false"),
            "TAGBIND_SWEEP_SECONDS": self.derive("sweep_minutes", "Seconds", _seconds),
            "TAGBIND_AUDIT_SECONDS": self.derive("audit_minutes", "Seconds", _seconds),
            "TAGBIND_ELB_RATE": self.derive(
                "elb_rate_share", "Rate", lambda share: f"{share * ELB_CALLS_PER_SECOND:g}"
            ),
            "TAGBIND_NAMESERVERS": _spaced(self.name_servers),
            "TAGBIND_ACCOUNTS": _spaced(self.accounts),
            "TAGBIND_MEMBER_ROLE": self.member_role,
        }

    def check(self) -> None:
        shaped("prefix", self.prefix)
        if self.alarm_email is not None:
            shaped("alarm_email", self.alarm_email)
        for name in ("observe", "dashboard"):
            self._require(name, isinstance(getattr(self, name), bool), "true or false")
        self._require(
            "sweep_minutes", _whole(self.sweep_minutes, 1, 60), "a whole number from 1 to 60"
        )
        self._require(
            "audit_minutes",
            _whole(self.audit_minutes, self.sweep_minutes, 1440),
            f"a whole number from sweep_minutes ({self.sweep_minutes}) to 1440",
        )
        self._require(
            "elb_rate_share",
            type(self.elb_rate_share) in (int, float) and 0.1 <= self.elb_rate_share <= 1,
            "a number from 0.1 to 1",
        )
        self._require(
            "log_retention_days",
            type(self.log_retention_days) is int and self.log_retention_days in LOG_RETENTION_DAYS,
            f"one of {', '.join(map(str, LOG_RETENTION_DAYS))}",
        )
        self._require(
            "name_servers", all(map(_is_address, self.name_servers)), "a list of IP addresses"
        )
        self._require("accounts", not isinstance(self.accounts, str), "a list")
        for account in self.accounts:
            shaped("accounts", account)
        if len(self.accounts) > MOST_ACCOUNTS:
            raise InvalidProperty("accounts", len(self.accounts), f"at most {MOST_ACCOUNTS} ids")

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InvalidProperty(name, getattr(self, name), expected)


def shaped(name: str, value: object) -> str:
    pattern, expected = SHAPES[name]
    if not (isinstance(value, str) and re.fullmatch(pattern, value)):
        raise InvalidProperty(name, value, expected)
    return value


def _seconds(minutes: int) -> str:
    return str(minutes * 60)


def _spaced(words: Sequence[str]) -> str:
    return Fn.join(" ", list(words)) if Token.is_unresolved(list(words)) else " ".join(words)


def _whole(value: object, lowest: int, highest: int) -> bool:
    return type(value) is int and lowest <= value <= highest


def _is_address(value: object) -> bool:
    try:
        ip_address(str(value))
    except ValueError:
        return False
    return True
