"""Watches every call to AWS: keeps it inside the invocation's deadline, and counts it.

An invocation that Lambda times out saves nothing and keeps its lease. So a call is started only if
it can hang for its whole time-out and still leave the pass time to store what it has done.
"""

import math
import time
from collections import Counter
from functools import partial
from typing import Any

from tagbind.aws.errors import THROTTLES, TIME_OUTS, OutOfTime

# The services in which a pass keeps its progress.
STATE_SERVICES = ("dynamodb", "sqs")
# Seconds that must remain when a call starts. Other services need more, so that the pass can still
# save its state afterwards.
_NEEDED_FOR_STATE, _NEEDED_FOR_OTHERS = 6, 16


class Meter:
    def __init__(self) -> None:
        self._ends = math.inf
        # By service. Attempts, not calls: a retry takes a token from the account's bucket too.
        self.attempts: Counter[str] = Counter()
        self.throttled: Counter[str] = Counter()
        self.timed_out: Counter[str] = Counter()
        self.operations: Counter[str] = Counter()  # Attempts again, by the operation's name.

    def start(self, remaining_seconds: float) -> None:
        """Begins an invocation."""
        self._ends = time.time() + remaining_seconds
        for counter in (self.attempts, self.throttled, self.timed_out, self.operations):
            counter.clear()

    @property
    def remaining(self) -> float:
        return self._ends - time.time()

    def has_time(self, service: str = "") -> bool:
        needed = _NEEDED_FOR_STATE if service in STATE_SERVICES else _NEEDED_FOR_OTHERS
        return self.remaining >= needed

    def check(self, service: str, **_: object) -> None:
        if not self.has_time(service):
            raise OutOfTime(f"there was no time left for a call to {service}")

    def unanswered(self, service: str) -> int:
        return self.throttled[service] + self.timed_out[service]

    def watch(self, client: Any) -> None:
        model, events = client.meta.service_model, client.meta.events
        service = model.service_name
        events.register("before-call", partial(self.check, service))
        events.register("response-received", partial(self._count, service))
        events.register_first(
            f"needs-retry.{model.service_id.hyphenize()}", partial(self._veto_retry, service)
        )

    def _count(
        self,
        service: str,
        parsed_response: dict[str, Any] | None,
        exception: Exception | None,
        event_name: str,
        **_: object,
    ) -> None:
        self.attempts[service] += 1
        self.operations[event_name.rpartition(".")[2]] += 1
        self.throttled[service] += (parsed_response or {}).get("Error", {}).get("Code") in THROTTLES
        self.timed_out[service] += isinstance(exception, TIME_OUTS)

    def _veto_retry(
        self, service: str, caught_exception: Exception | None, **_: object
    ) -> bool | None:
        """False stops botocore's retry. A service that hangs is retried by the queue instead."""
        hangs = isinstance(caught_exception, TIME_OUTS) and service not in STATE_SERVICES
        return False if hangs or not self.has_time(service) else None
