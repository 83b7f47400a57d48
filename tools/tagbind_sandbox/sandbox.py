"""The sandbox as tests, benchmarks and the server use it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from math import inf
from typing import Any, Self, cast

import time_machine

from tagbind_sandbox import ambient, transport
from tagbind_sandbox.aws import ACCOUNT, Json
from tagbind_sandbox.clock import Clock, Timer
from tagbind_sandbox.facts import Facts
from tagbind_sandbox.faults import Fault
from tagbind_sandbox.gateway import Call, Gateway
from tagbind_sandbox.invocation import Invocation
from tagbind_sandbox.region import Region, is_account
from tagbind_sandbox.runtime import Function, Handler, Runtime
from tagbind_sandbox.services import SERVICES
from tagbind_sandbox.services.cloudwatch.alarms import Alarms
from tagbind_sandbox.services.elb.targets import Targets
from tagbind_sandbox.services.events import EventBridge
from tagbind_sandbox.services.sqs import Sqs
from tagbind_sandbox.services.traffic.meter import Meter, Span, Traffic
from tagbind_sandbox.stack import packaged
from tagbind_sandbox.stack.deploy import deploy
from tagbind_sandbox.stack.member import deploy_member
from tagbind_sandbox.stack.template import Template

DEFAULT_START = 1_798_891_200.0  # 2027-01-02T12:00:00Z


def check_members(members: Sequence[str]) -> list[str]:
    for member in members:
        if not is_account(member):
            raise ValueError(f"A member is an account id of 12 digits, and {member!r} is not.")
        if member == ACCOUNT:
            raise ValueError(f"{ACCOUNT} is the installation's own account, so it is no member.")
    return list(dict.fromkeys(members))


class Sandbox:
    """A local AWS account with tagbind deployed. A process can be inside one at a time.

    `context` is CDK context for the stack. `template` deploys another template in its place, and
    `deploy=False` deploys nothing. With `instant_machines`, instances start and stop in no time.
    With `fresh_addresses`, a freed address is given out again only when its subnet has no other.
    `facts` chooses other readings of what AWS leaves open: see `Facts`. `members` are
    accounts that get the member stack, and that the installation lists unless `context` does.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        context: Mapping[str, object] | None = None,
        template: Json | None = None,
        deploy: bool = True,
        start: float = DEFAULT_START,
        instant_machines: bool = False,
        fresh_addresses: bool = False,
        facts: Mapping[str, Any] | None = None,
        members: Sequence[str] = (),
    ) -> None:
        self.members = check_members(members)
        self._context = dict(context or {})
        self._facts = dict(facts or {})
        self._instant_machines = instant_machines
        self._fresh_addresses = fresh_addresses
        self.seed = seed
        self.start = start
        self.template: Json | None = None
        if deploy:
            self.template = template or packaged.installation(self._context, self.members)
        self._patches = ExitStack()

    def __enter__(self) -> Self:
        self.reset()
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.close()

    def reset(self, seed: int | None = None) -> None:
        """Start again with an empty account, a fresh stack, and no faults or hooks."""
        self._patches.close()
        self.seed = self.seed if seed is None else seed
        with ExitStack() as patches:
            ambient.isolate(patches)
            ambient.seed_chance(patches, self.seed)
            traveller = patches.enter_context(time_machine.travel(self.start, tick=False))
            self.facts = Facts(**self._facts)
            clock = Clock(self.start, traveller.move_to)
            region = Region(clock, self.seed, SERVICES, self.facts)
            patches.callback(region.close)
            region.instant_machines = self._instant_machines
            region.fresh_addresses = self._fresh_addresses
            self.world = region.home
            self._runtime = Runtime(self.world)
            self._gateway = Gateway(self._runtime)
            transport.connect(patches, self._gateway.request)
            ambient.simulate_sleep(patches, self.world, self._sleep)
            ambient.simulate_dns(patches, self.world, self._charge)
            patches.callback(self._runtime.close)
            if self.template:
                installation = Template(self.template)
                deploy(installation, self.world, self._runtime)
                for member in self.members:
                    deploy_member(installation, self._context, region.account(member))
            self._patches = patches.pop_all()

        self._clients: dict[tuple[str, str | None], Any] = {}
        self.calls = self._gateway.calls
        self.faults = self._gateway.faults
        self.zones_down = self._gateway.zones_down
        self.before_call = self._gateway.before
        self.after_call = self._gateway.after
        self.invocations = self._runtime.invocations
        self.functions = self._runtime.functions
        self.events = self.world.service(EventBridge)
        self.alarms = self.world.service(Alarms)
        self.queues = self.world.service(Sqs).queues
        self.tag_index = self.world.tags

    def client(self, service: str, account: str | None = None) -> Any:
        """A boto3 client. Outside a handler its calls are free, unrecorded and never faulted."""
        if (service, account) not in self._clients:
            key = account and self.world.region.account(account).account
            client = transport.session().client(cast(Any, service), aws_access_key_id=key)
            self._clients[service, account] = client
        return self._clients[service, account]

    @property
    def now(self) -> float:
        return self.world.now

    def advance(self, seconds: float, *, finish: bool = True) -> float:
        """Run all that falls due. With `finish`, so does any handler that is then under way."""
        self.world.clock.run_until(self.now + seconds)
        for invocation in list(self._runtime.running) if finish else ():
            self._wait_for(invocation)
        return self.now

    def at(self, when: float, action: Callable[[], object]) -> Timer:
        """Do something at a simulated time, between two calls of whatever is running then."""
        return self.world.clock.at(when, action)

    def after(self, seconds: float, action: Callable[[], object]) -> Timer:
        return self.world.clock.after(seconds, action)

    def fail(
        self,
        service: str,
        operation: str,
        error: str,
        count: int | None = None,
        after_effect: bool = False,
        *,
        account: str | None = None,
    ) -> None:
        """Fail the handlers' attempts at an operation, or with `*` at all of a service's."""
        self.faults.append(Fault(service, operation, error, count, after_effect, account=account))

    def slow(
        self,
        service: str,
        operation: str,
        seconds: float,
        count: int | None = None,
        after_effect: bool = False,
        *,
        account: str | None = None,
    ) -> None:
        """Make those attempts take that much longer, up to the client's own read time-out."""
        self.faults.append(Fault(service, operation, None, count, after_effect, seconds, account))

    def hang(self, service: str, operation: str = "*", **options: Any) -> None:
        """Leave those attempts unanswered until the client's read time-out. Options as `slow`."""
        self.slow(service, operation, inf, **options)

    def set_health(self, target: str, port: int | None = None, *, healthy: bool) -> None:
        self.world.service(Targets).set_health(target, port, healthy)

    def set_traffic(self, group: str, rate: float) -> None:
        """Send that many requests a second to a target group. 0 stops them."""
        self.world.service(Meter).set_rate(group, rate)

    def traffic(self, group: str) -> Traffic:
        """How many of the group's requests have been `served`, and how many have `failed`."""
        return self.world.service(Meter).traffic(group)

    def outages(self, group: str) -> list[Span]:
        """When the group's requests failed, at which targets, and why."""
        return [span for span in self.world.service(Meter).spans(group) if span.failed]

    def set_dns(self, name: str, addresses: Sequence[str] | None) -> None:
        """An empty answer is NXDOMAIN, and None is a time-out."""
        self.world.dns[name.lower().rstrip(".")] = None if addresses is None else list(addresses)

    def calls_to(self, service: str, *operations: str) -> list[Call]:
        return [
            call
            for call in self.calls
            if call.service == service and (not operations or call.operation in operations)
        ]

    @property
    def logs(self) -> list[Json]:
        """What the handlers have logged, one invocation after another."""
        return [record for record in self._output() if "_aws" not in record]

    @property
    def metrics(self) -> list[Json]:
        """The handlers' embedded metric documents."""
        return [record for record in self._output() if "_aws" in record]

    def metric(self, name: str) -> list[float]:
        """Every value that the handlers have reported for a metric."""
        reported = [document[name] for document in self.metrics if name in document]
        return [v for values in reported for v in (values if type(values) is list else [values])]

    def add_function(
        self,
        name: str,
        handler: Handler,
        *,
        pattern: Json | None = None,
        every: float | None = None,
        timeout: float = 60,
    ) -> None:
        """Run a handler of your own on matching events or on a schedule, at the same charges."""
        self.functions[name] = Function(name, name, lambda: handler, timeout)
        submit = partial(self._runtime.submit, self.functions[name])
        if pattern:
            self.events.add_rule(pattern, submit)
        if every:
            self.events.add_schedule(name, every, submit)

    def reconfigure(self, variables: Mapping[str, str]) -> None:
        """Change every function's variables, as a deployment does. Each then starts cold."""
        for function in self.functions.values():
            self._runtime.reconfigure(function, variables)

    def invoke(self, function: str, event: Json) -> Invocation:
        """Invoke a function by its short name, and advance until it ends."""
        invocation = self._runtime.invoke(self.functions[function], event, lambda _: None)
        self._wait_for(invocation)
        return invocation

    def run[T](self, action: Callable[[], T], timeout: float = 900) -> T:
        """Call `action` as if it were a handler: charged, recorded, throttled and faulted."""
        self.add_function("run", lambda event, context: action(), timeout=timeout)
        invocation = self.invoke("run", {})
        if invocation.error:
            raise invocation.error
        return cast(T, invocation.result)

    def _wait_for(self, invocation: Invocation) -> None:
        while invocation.end is None:
            self.world.clock.step()

    def _sleep(self, seconds: float) -> None:
        if Invocation.current:
            self._charge(seconds)
        else:
            self.advance(seconds, finish=False)

    def _charge(self, seconds: float) -> None:
        invocation = Invocation.current
        if invocation and invocation.in_handler:
            invocation.leave_handler()
            try:
                invocation.pause(seconds)
            finally:
                invocation.enter_handler()

    def _output(self) -> Iterator[Json]:
        for invocation in self.invocations:
            for line in invocation.output.getvalue().splitlines():
                yield json.loads(line) if line.startswith('{"') else {"message": line}
