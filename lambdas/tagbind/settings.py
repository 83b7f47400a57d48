"""What the deployment tells its functions, and the `tagbind` command through a stack output."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Settings:
    prefix: str = "tagbind"
    account: str = ""
    table: str = ""
    queue: str = ""
    urgent_queue: str = ""
    dead_letters: str = ""
    observe: bool = False
    sweep_seconds: int = 60
    audit_seconds: int = 300
    elb_rate: float = 5
    nameservers: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # The other accounts whose workloads may join.
    member_role: str = ""
    # Off for an operator's machine, which may not see private zones and cannot assume a member's
    # role. Names and members' workloads then stay as the deployment last read them.
    resolve_names: bool = True

    def serves(self, account: str) -> bool:
        return account == self.account or account in self.members

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Settings:
        return cls(
            prefix=variables["TAGBIND_PREFIX"],
            account=variables["TAGBIND_ACCOUNT"],
            table=variables["TAGBIND_TABLE"],
            queue=variables["TAGBIND_QUEUE"],
            urgent_queue=variables["TAGBIND_URGENT_QUEUE"],
            dead_letters=variables["TAGBIND_DEAD_LETTERS"],
            observe=variables["TAGBIND_OBSERVE"] == "true",
            sweep_seconds=int(variables["TAGBIND_SWEEP_SECONDS"]),
            audit_seconds=int(variables["TAGBIND_AUDIT_SECONDS"]),
            elb_rate=float(variables["TAGBIND_ELB_RATE"]),
            nameservers=tuple(variables.get("TAGBIND_NAMESERVERS", "").split()),
            members=tuple(variables.get("TAGBIND_ACCOUNTS", "").split()),
            member_role=variables.get("TAGBIND_MEMBER_ROLE", ""),
        )
