"""The two SQS queues that feed the workers, and the one for messages that can never be read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tagbind.aws.clients import Clients
from tagbind.aws.errors import ReadError
from tagbind.aws.shapes import chunks
from tagbind.key import Key
from tagbind.store import codec
from tagbind.workqueue.priority import Priority

MAX_DELAY = 900
_MESSAGES_PER_CALL = 10


class JobKey(NamedTuple):
    controller: str
    subject: Key

    def __str__(self) -> str:
        return f"{self.controller}/{self.subject}"

    @classmethod
    def parse(cls, text: str) -> JobKey:
        controller, _, subject = text.partition("/")
        return cls(controller, Key.parse(subject))


@dataclass(frozen=True, slots=True)
class Message:
    """Starts one pass of a job. Or, with a payload, one *task*: work that needs no lease."""

    to: JobKey
    priority: Priority
    fencing_token: str = ""
    payload: str = ""  # JSON, in a shape that the task's handler knows.
    expires: float = 0  # A task that has to wait beyond this is dropped.


codec.declare(Message, "to priority fencing_token payload expires")


class Queue:
    def __init__(self, clients: Clients, *, work: str, urgent: str, dead_letters: str) -> None:
        self._clients = clients
        self._work, self._urgent, self._dead_letters = work, urgent, dead_letters

    def send(self, messages: Iterable[tuple[Message, float]]) -> None:
        """Each with its delay in seconds, which SQS takes whole."""
        by_queue: dict[str, list[tuple[Message, float]]] = {self._urgent: [], self._work: []}
        for message, delay in messages:
            queue = self._urgent if message.priority.is_urgent else self._work
            by_queue[queue].append((message, delay))
        for queue, some in by_queue.items():
            for batch in chunks(some, _MESSAGES_PER_CALL):
                self._send(queue, batch)

    def dead_letter(self, body: str) -> None:
        """At once: SQS's own limit on attempts is high, so that messages outlast an outage."""
        self._clients.sqs.send_message(QueueUrl=self._dead_letters, MessageBody=body)

    def _send(self, queue: str, batch: list[tuple[Message, float]]) -> None:
        reply = self._clients.sqs.send_message_batch(
            QueueUrl=queue,
            Entries=[
                {
                    "Id": str(index),
                    "MessageBody": codec.dumps(message),
                    "DelaySeconds": min(max(math.ceil(delay), 0), MAX_DELAY),
                }
                for index, (message, delay) in enumerate(batch)
            ],
        )
        if failed := reply.get("Failed"):
            raise ReadError(f"SQS refused {len(failed)} messages: {failed[0]['Code']}")
