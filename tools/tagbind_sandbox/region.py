"""The Region: its accounts, what they share, and which of them is acting.

Every account of twelve digits exists, and is built when it is first named. Each is a `World` with
corrections of its own. Those are patched into moto's classes, which all accounts share, so only one
account acts at a time: a call or a timer first switches to the account that it belongs to.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from moto.moto_api._internal import mock_random

from tagbind_sandbox import plain_moto
from tagbind_sandbox.aws import ACCOUNT, Acting
from tagbind_sandbox.clock import Clock
from tagbind_sandbox.facts import Facts
from tagbind_sandbox.service import Service
from tagbind_sandbox.world import World


def is_account(text: str) -> bool:
    return re.fullmatch("[0-9]{12}", text) is not None


class Region:
    def __init__(
        self, clock: Clock, seed: int, services: Sequence[type[Service]], facts: Facts
    ) -> None:
        plain_moto.reset()
        mock_random.seed(seed)
        self.clock, self.seed, self.facts = clock, seed, facts
        self.instant_machines = False
        """Whether instances start and stop in no time, as moto's do."""
        self.fresh_addresses = False
        """Whether a freed address goes last, as on AWS it seldom comes back soon, or first."""
        self.dns: dict[str, list[str] | None] = {}
        self.acting: World | None = None
        self._services = services
        self._worlds: dict[str, World] = {}
        self._shared: dict[type, object] = {}
        self.home = self.account(ACCOUNT)
        """The installation's account, which acts unless another does."""
        self._switch(self.home)
        clock.bind = self._bind

    def account(self, account: str) -> World:
        if account not in self._worlds:
            if not is_account(account):
                raise ValueError(f"An account id has 12 digits, and {account!r} does not")
            world = self._worlds[account] = World(self, account)
            with self.act(world):
                world.start(self._services)
        return self._worlds[account]

    def shared[T](self, kind: type[T]) -> T:
        """The one object of a class that the corrections of all accounts use."""
        if kind not in self._shared:
            self._shared[kind] = kind()
        return cast(T, self._shared[kind])

    @contextmanager
    def act(self, world: World) -> Iterator[None]:
        outer = self.acting
        self._switch(world)
        try:
            yield
        finally:
            self._switch(outer)

    def close(self) -> None:
        self._switch(None)
        plain_moto.reset()

    def _switch(self, world: World | None) -> None:
        if world is not self.acting:
            if self.acting:
                self.acting.patches.lift()
            if world:
                world.patches.apply()
            self.acting, Acting.account = world, world.account if world else ACCOUNT

    def _bind(self, callback: Callable[[], Any]) -> Callable[[], Any]:
        """A timer runs in the account that booked it."""
        world = self.acting
        return partial(world.run, callback) if world and world is not self.home else callback
