"""How tagbind names a thing in AWS. Two accounts can each have an Auto Scaling group `web`."""

from typing import NamedTuple


class Key(NamedTuple):
    account: str
    kind: str  # `group`, or a kind of workload: `instance`, `asg`, `service` and so on.
    id: str = ""  # Unique within the account and kind. Empty: all of that kind.

    def __str__(self) -> str:
        return f"{self.account}/{self.kind}/{self.id}"

    @classmethod
    def parse(cls, text: str) -> Key:
        return cls(*text.split("/", 2))
