"""Follows the addresses of a DNS name. NXDOMAIN is an answer; a time-out is only doubt."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from ipaddress import ip_address

# Most cold starts never resolve a name.
lazy from dns.exception import DNSException
lazy from dns.resolver import NXDOMAIN, NoAnswer, Resolver

from tagbind.aws.errors import FAILURES, ReadError, read_failed
from tagbind.aws.meter import Meter
from tagbind.core.findings import Finding
from tagbind.core.model.states import NameState
from tagbind.settings import Settings
from tagbind.sources.dns.answers import advance, unanswered

# Seconds to wait for one name server, and for all of them.
_TIMEOUT, _LIFETIME = 1, 2


def resolve(host: str, family: str, nameservers: Sequence[str]) -> set[str]:
    try:
        resolver = Resolver(configure=not nameservers)
        if nameservers:
            resolver.nameservers = list(nameservers)
        resolver.timeout, resolver.lifetime = _TIMEOUT, _LIFETIME
        answer = resolver.resolve(host, "AAAA" if family == "ipv6" else "A", search=False)
    except NXDOMAIN, NoAnswer:
        return set()
    except DNSException as error:
        raise ReadError(f"DNS gave no answer for {host} ({type(error).__name__})") from error
    return {str(ip_address(record.address)) for record in answer}


@dataclass(slots=True)
class Follower:
    """Follows the names of one workload, collecting the states and findings that go with them."""

    name: str
    settings: Settings
    meter: Meter
    before: Mapping[str, NameState]
    now: float
    last_event: float = 0
    translate: Callable[[set[str]], set[str]] = set  # Applied to each answer.
    states: dict[str, NameState] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def follow(
        self,
        host: str,
        family: str,
        last: Collection[str],
        *,
        rotates: bool,
        through: Sequence[str] = (),
    ) -> list[str]:
        """The name's addresses now. Unless it rotates, a new answer supersedes the old at once.

        `through` are the endpoints of the single hosts that it rotates through. Chance alone can
        keep a host out of every answer for minutes, so its own endpoint keeps its address in the
        set. Only the name itself can add one.
        """
        scope = f"{host}/{family}"
        before = self.states[scope] = self.before.get(scope, NameState())
        answer = self._answer([host], family)
        if answer is None or (vouched := self._answer(through, family)) is None:
            self.states[scope] = unanswered(before, self.now)
            return sorted({*last, *(answer or ())})
        answer |= vouched & set(last)
        addresses, state = advance(
            before, set(last), answer, self.now, rotates=rotates, last_event=self.last_event
        )
        self.states[scope] = replace(state, awaited=bool(vouched - answer))
        return sorted(addresses)

    def _answer(self, hosts: Sequence[str], family: str) -> set[str] | None:
        try:
            if self.settings.resolve_names:
                answer: set[str] = set()
                for host in hosts:
                    self.meter.check("dns")
                    answer |= resolve(host, family, self.settings.nameservers)
                return self.translate(answer)
        except FAILURES as error:
            self.findings.append(read_failed(self.name, error))
        return None
