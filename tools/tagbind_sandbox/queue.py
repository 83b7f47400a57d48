"""A standard SQS queue on the simulated clock: delays, visibility and dead letters."""

import hashlib
import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tagbind_sandbox.aws import AwsError, Json, arn
from tagbind_sandbox.clock import Timer
from tagbind_sandbox.iam.principals import Principal
from tagbind_sandbox.world import World


@dataclass(slots=True)
class Message:
    id: str
    body: str
    attributes: Json
    sent: float
    receives: int = 0
    first_received: float = 0
    source: Queue | None = None
    """The queue that gave up on it, if SQS itself made it a dead letter."""

    @property
    def receipt(self) -> str:
        return f"{self.id}#{self.receives}"

    @property
    def md5(self) -> str:
        return hashlib.md5(self.body.encode(), usedforsecurity=False).hexdigest()

    @property
    def system_attributes(self) -> dict[str, str]:
        return {
            "ApproximateReceiveCount": str(self.receives),
            "SentTimestamp": str(round(self.sent * 1000)),
            "SenderId": "SANDBOX",
            "ApproximateFirstReceiveTimestamp": str(round(self.first_received * 1000)),
        }


class Queue:
    def __init__(self, world: World, name: str, properties: Json) -> None:
        self.name = name
        self.arn = arn("sqs", name)
        self.visibility: float = properties.get("VisibilityTimeout", 30)
        self.delay: float = properties.get("DelaySeconds", 0)
        self.redrive: tuple[Queue, int] | None = None
        """The dead-letter queue, and the number of receives that leads there."""
        self.on_visible: Callable[[], object] = lambda: None
        self.policy: list[Json] = []
        self.polled = False
        self.visible: deque[Message] = deque()
        self.delayed: dict[str, tuple[Message, Timer]] = {}
        self.in_flight: dict[str, tuple[Message, Timer]] = {}
        self._world = world

    def send(
        self, body: str, delay: float | None = None, attributes: Json | None = None
    ) -> Message:
        message = Message(self._world.uuid(), body, attributes or {}, self._world.now)
        if seconds := self.delay if delay is None else delay:
            self._hide(self.delayed, message, seconds)
        else:
            self._show(message)
        return message

    def admit(self, sender: Principal) -> None:
        """Raise unless the queue's policy lets the sender send."""
        sender.enter(self.policy, "sqs:SendMessage", self.arn, {})

    def send_event(self, sender: Principal, event: Json) -> None:
        with suppress(AwsError):  # as on AWS, a rule that is refused loses the event
            self.admit(sender)
            self.send(json.dumps(event))

    def receive(self, limit: int, visibility: float | None = None) -> list[Message]:
        batch: list[Message] = []
        while self.visible and len(batch) < limit:
            message = self.visible.popleft()
            if self.redrive and message.receives >= self.redrive[1]:
                message.source = self
                self.redrive[0]._show(message)
                continue
            message.receives += 1
            message.first_received = message.first_received or self._world.now
            seconds = self.visibility if visibility is None else visibility
            self._hide(self.in_flight, message, seconds)
            batch.append(message)
        return batch

    def delete(self, receipt: str) -> Message | None:
        """A receipt from before the latest receive deletes nothing."""
        if receipt not in self.in_flight:
            return None
        message, timer = self.in_flight.pop(receipt)
        timer.cancel()
        return message

    def change_visibility(self, receipt: str, seconds: float) -> bool:
        if message := self.delete(receipt):
            self._hide(self.in_flight, message, seconds)
        return message is not None

    def purge(self) -> None:
        self.visible.clear()
        for hidden in (self.delayed, self.in_flight):
            for _, timer in hidden.values():
                timer.cancel()
            hidden.clear()

    def _show(self, message: Message) -> None:
        self.visible.append(message)
        self.on_visible()

    def _hide(
        self, hidden: dict[str, tuple[Message, Timer]], message: Message, seconds: float
    ) -> None:
        receipt = message.receipt
        timer = self._world.clock.after(seconds, lambda: self._show(hidden.pop(receipt)[0]))
        hidden[receipt] = (message, timer)
