"""One simulated account: moto, the corrections on top of it, and the clock that they share."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, cast

from botocore import xform_name

from tagbind_sandbox import plain_moto
from tagbind_sandbox.aws import ACCOUNT, REGION, Json
from tagbind_sandbox.iam.principals import Principal, user
from tagbind_sandbox.patches import Patches
from tagbind_sandbox.service import Service
from tagbind_sandbox.tag_index import TagIndex

if TYPE_CHECKING:
    from tagbind_sandbox.region import Region

Observer = Callable[[Json, Json], object]


class World:
    def __init__(self, region: Region, account: str) -> None:
        self.region, self.account = region, account
        self.clock, self.facts = region.clock, region.facts
        self.caller = user(account)
        """Whose request is being served."""
        self.random = Random(f"world {region.seed} {account}".removesuffix(f" {ACCOUNT}"))
        self.tags = TagIndex(self.emit, self.facts)
        self.dns = region.dns
        """Addresses by lower-case name. None is a time-out; no entry or `[]` is NXDOMAIN."""
        self.listeners: list[Callable[[Json], None]] = []
        """Called at once with every emitted event, even one that is then dropped."""
        self._observers: dict[tuple[str, str], list[Observer]] = defaultdict(list)
        self.patches = Patches()
        self._services: dict[type[Service], Service] = {}
        self._operations: dict[tuple[str, str], tuple[Service, Callable[[Json], Json]]] = {}

    def start(self, services: Iterable[type[Service]]) -> None:
        for kind in services:
            service = self._services[kind] = kind(self)
            for name, method in service.operations().items():
                self._operations[kind.name, name] = (service, method)

    @property
    def now(self) -> float:
        return self.clock.now

    @property
    def datetime(self) -> datetime:
        return datetime.fromtimestamp(self.clock.now, UTC)

    def machine_time(self, seconds: float) -> float:
        return 0 if self.region.instant_machines else seconds

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def run[T](self, action: Callable[..., T], *args: Any, **options: Any) -> T:
        """Do something with this account acting."""
        if self.region.acting is self:
            return action(*args, **options)
        with self.region.act(self):
            return action(*args, **options)

    def service[S: Service](self, kind: type[S]) -> S:
        found = self._services[kind]
        return cast(S, found if self.region.acting is self else _Visited(found))

    def backend(self, service: str) -> Any:
        return self.run(plain_moto.backend, service)

    def call(
        self, service: str, operation: str, params: Json, caller: Principal | None = None
    ) -> Json:
        """Serve one request, at no cost in time. Every client ends up here."""
        outer, self.caller = self.caller, caller or user(self.account)
        try:
            return self.run(self._serve, service, operation, params)
        finally:
            self.caller = outer

    def _serve(self, service: str, operation: str, params: Json) -> Json:
        correction = self._operations.get((service, xform_name(operation)))
        if correction and correction[0].claims(params):
            try:
                reply = correction[1](params)
            except plain_moto.MODEL_ERRORS as error:
                raise plain_moto.translate(error) from error
        else:
            reply = plain_moto.call(service, operation, params)
        for observer in self._observers.get((service, operation), ()):
            observer(params, reply)
        return reply

    def corrects(self, service: str, operation: str) -> bool:
        corrected = (service, xform_name(operation)) in self._operations
        return corrected or (service, operation) in self._observers

    @property
    def corrected_services(self) -> set[str]:
        return {service for service, _ in [*self._operations, *self._observers]}

    def observe(self, service: str, operation: str, observer: Observer) -> None:
        """Call `observer(params, reply)` after each success of the operation."""
        self._observers[service, operation].append(observer)

    def patch(self, owner: object, name: str, replacement: object) -> None:
        """Replace an attribute of one of moto's classes or objects while this account acts."""
        self.patches.add(owner, name, replacement)

    def patch_methods(self, owner: type, **methods: Callable[..., object]) -> None:
        """Patch in methods. Each is given the model first, even if it is itself a bound method."""
        for name, method in methods.items():
            self.patch(owner, name, _as_method(method))

    def emit(self, source: str, detail_type: str, resources: list[str], detail: Json) -> None:
        event = self.event(source, detail_type, resources, detail)
        for listener in self.listeners:
            self.run(listener, event)

    def event(self, source: str, detail_type: str, resources: list[str], detail: Json) -> Json:
        return {
            "version": "0",
            "id": self.uuid(),
            "detail-type": detail_type,
            "source": source,
            "account": self.account,
            "time": f"{self.datetime:%Y-%m-%dT%H:%M:%SZ}",
            "region": REGION,
            "resources": resources,
            "detail": detail,
        }


class _Visited:
    """A service as it is used from another account: each of its methods runs in its own."""

    _service: Service

    def __init__(self, service: Service) -> None:
        vars(self)["_service"] = service

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._service, name)
        return partial(self._service.world.run, found) if callable(found) else found

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._service, name, value)


def _as_method(function: Callable[..., object]) -> Callable[..., object]:
    return lambda *args, **kwargs: function(*args, **kwargs)
