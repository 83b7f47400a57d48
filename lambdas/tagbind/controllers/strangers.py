"""Finds out whether an event about an unknown workload concerns a tagged one.

A new ECS service or Auto Scaling group may announce itself only by its first member's event, but
most such events are about things that are not tagged and never will be. So the answers are
remembered, and asking in vain is rationed. The sweep finds whatever goes unasked.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tagbind.aws.errors import FAILURES
from tagbind.controllers.context import TaskContext
from tagbind.controllers.workloads.records import holders
from tagbind.core.model.requests import RefreshRequest
from tagbind.key import Key
from tagbind.store import codec

# Each worker may get this many answers of "not tagged" at once, and then one in this many seconds.
_BURST, _EVERY = 10, 60
_ANSWER_LIFETIME = 600


class Strangers:
    def __init__(self) -> None:
        self._owners: dict[Key, tuple[float, Sequence[Key]]] = {}
        self._spent_until: dict[Key, float] = {}

    def identify(self, ctx: TaskContext, payload: str) -> None:
        # Others may send to the work queue, so what the events said is not taken from here.
        sent = codec.loads(payload, tuple[RefreshRequest, ...])
        requests, now = [replace(request, note=None) for request in sent], time.time()
        self._owners = {key: answer for key, answer in self._owners.items() if now < answer[0]}
        parts = (each.key for each in requests if each.forward and each.key not in self._owners)
        for key, owners in holders(ctx, parts).items():
            if owners:
                self._owners[key] = (now + _ANSWER_LIFETIME, owners)
        # What the table could answer goes first, in case the service then hangs.
        unknown = self._pass_on(ctx, requests)
        ctx.outbox.send()
        self._ask(ctx, list(dict.fromkeys(request.key for request in unknown)))
        self._pass_on(ctx, unknown)

    def _ask(self, ctx: TaskContext, keys: Sequence[Key]) -> None:
        source = ctx.app.sources.of(ctx.key)
        if keys and self._may_ask(ctx.key):
            ctx.enter(source.service)
            with suppress(*FAILURES):
                for key in (key for key in keys if self._may_ask(ctx.key)):
                    owner, now = source.owner(key), time.time()
                    self._owners[key] = (now + _ANSWER_LIFETIME, [owner] if owner else [])
                    spent = max(self._spent_until.get(ctx.key, 0), now)
                    self._spent_until[ctx.key] = spent + (0 if owner else _EVERY)

    def _may_ask(self, kind: Key) -> bool:
        return self._spent_until.get(kind, 0) < time.time() + (_BURST - 1) * _EVERY

    def _pass_on(
        self, ctx: TaskContext, requests: Sequence[RefreshRequest]
    ) -> list[RefreshRequest]:
        """Returns those that there is no answer for yet."""
        answered = [request for request in requests if request.key in self._owners]
        pairs = [(each, owner) for each in answered for owner in self._owners[each.key][1]]
        known = ctx.app.store.known(owner for each, owner in pairs if owner != each.key)
        for request, owner in pairs:
            if owner == request.key or owner in known:
                ctx.outbox.refresh(replace(request, key=owner))
        return [request for request in requests if request.key not in self._owners]
