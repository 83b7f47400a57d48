"""The base of every correction to moto. `tagbind_sandbox.services` says how to write one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from tagbind_sandbox import plain_moto
from tagbind_sandbox.aws import Json

if TYPE_CHECKING:
    from tagbind_sandbox.world import World


def operation[Method: Callable[[Any, Json], Json]](method: Method) -> Method:
    """Serve the API operation that boto3 calls by this method's name."""
    method.is_operation = True  # type: ignore[attr-defined]
    return method


class Service:
    name: ClassVar[str]
    """The boto3 client name."""

    def __init__(self, world: World) -> None:
        self.world = world

    @property
    def backend(self) -> Any:
        """moto's backend for this service."""
        return self.world.backend(self.name)

    def moto(self, operation: str, params: Json) -> Json:
        """What moto alone does with the request."""
        return plain_moto.call(self.name, operation, params)

    def claims(self, params: Json) -> bool:
        """Whether the corrections apply to this request, or it goes to moto after all."""
        return True

    def operations(self) -> dict[str, Callable[[Json], Json]]:
        kind = type(self)
        return {
            name: getattr(self, name)
            for name in dir(kind)
            if hasattr(getattr(kind, name), "is_operation")
        }
