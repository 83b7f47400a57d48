"""What the form of a name says by itself, before anything is looked up."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address

from tagbind.core.model import GROUP, group_key
from tagbind.inspect.failures import InspectError
from tagbind.inspect.installation import Installation
from tagbind.key import Key
from tagbind.sources.registry import KINDS
from tagbind.sources.source import Source

_GROUP_TAIL = "targetgroup/[^/]+/[^/]+"


@dataclass(frozen=True, slots=True)
class Name:
    text: str  # With no `KIND:` or `ACCOUNT/` before it.
    kind: str = ""
    account: str = ""

    @classmethod
    def parse(cls, text: str) -> Name:
        kind, _, rest = text.partition(":")
        name = cls(rest, kind) if rest and kind in (GROUP, *KINDS) else cls(text)
        if parts := re.fullmatch("([0-9]{12})/(.+)", name.text):
            return replace(name, account=parts[1], text=parts[2])
        return name

    @property
    def qualified(self) -> str:
        """As the table has it: with the account, if one was given."""
        return f"{self.account}/{self.text}" if self.account else self.text

    def admits(self, key: Key) -> bool:
        return self.kind in ("", key.kind) and self.account in ("", key.account)

    def without_port(self) -> Name:
        """The id or address in a `TARGET:PORT`."""
        parts = not is_address(self.text) and re.fullmatch(r"\[?(.+?)]?:[0-9]{1,5}", self.text)
        return replace(self, text=parts[1]) if parts else self

    def sources(self, aws: Installation) -> list[Source]:
        """Those to ask about it. A member account's are asked only if it is named."""
        account = self.account or aws.app.settings.account
        return [s for s in aws.app.sources.in_account(account) if self.kind in ("", s.kind)]

    def key(self, aws: Installation) -> Key | None:
        """What it stands for if it is an ARN, an ARN's tail, or an id that only one kind has."""
        if self.text.startswith("arn:"):
            return _of_arn(aws, self.text)
        if re.fullmatch(_GROUP_TAIL, self.text):
            return group_key(_arn(aws, "elasticloadbalancing", aws.app.settings.account, self.text))
        for source in self.sources(aws):
            if source.id_pattern and re.fullmatch(source.id_pattern, self.text):
                return source.key(self.text)
            # With one slash it is CLUSTER/NAME, even if the cluster is called `service`.
            if source.resource and re.fullmatch(f"{source.resource[1]}(/[^/]+){{2,}}", self.text):
                service = source.resource[0]
                return aws.app.sources.identify(_arn(aws, service, source.account, self.text))
        return None


def not_a_member(aws: Installation, account: str) -> tuple[str, str]:
    """What to say of such an account, and the fix."""
    message = f"The account {account} is not a member of {aws.stack}."
    return message, "Deploy with it in the property accounts."


def is_address(text: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(text))
    return False


def _arn(aws: Installation, service: str, account: str, tail: str) -> str:
    return f"arn:{aws.partition}:{service}:{aws.region}:{account}:{tail}"


def _of_arn(aws: Installation, arn: str) -> Key:
    if parts := re.fullmatch(r"arn:[^:]+:[^:]+:([^:]+):(\d+):(.+)", arn):
        region, account, tail = parts.groups()
        if region != aws.region:
            raise InspectError(f"{arn} is not in {aws.region}. Pass --region {region}.")
        if not aws.app.settings.serves(account):
            raise InspectError(" ".join(not_a_member(aws, account)))
        if re.fullmatch(_GROUP_TAIL, tail):
            return group_key(arn)
        # The tagging index does not list these kinds, so `identify` does not know their ARNs.
        unindexed = (
            key._replace(account=account)
            for source in aws.app.sources
            if not source.resource
            for key in source.look_up(arn)
        )
        if key := aws.app.sources.identify(arn) or next(unindexed, None):
            return key
    raise InspectError(
        f"{arn} is neither a target group nor a kind of workload that tagbind binds."
    )
