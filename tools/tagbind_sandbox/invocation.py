"""One run of a handler: a coroutine that gives way whenever simulated time has to pass."""

import io
import os
import sys
import time
from collections.abc import Callable
from typing import Any, ClassVar

from greenlet import greenlet

from tagbind_sandbox.aws import Json
from tagbind_sandbox.clock import Clock


class Killed(BaseException):
    """Unwinds a dead handler. Its `finally` blocks do run, but can reach nothing outside."""


class Invocation:
    current: ClassVar[Invocation | None] = None
    """The invocation whose coroutine is running, if one is."""

    def __init__(
        self, clock: Clock, function: str, request_id: str, event: Json, timeout: float, cold: bool
    ) -> None:
        self.function = function
        self.request_id = request_id
        self.event = event
        self.cold = cold
        self.start = clock.now
        self.deadline = clock.now + timeout
        self.end: float | None = None
        self.result: Any = None
        self.error: BaseException | None = None
        self.output = io.StringIO()
        self.cpu = 0.0
        """Real seconds of processor time in the handler and boto3, but not in the sandbox."""
        self.slowdown = 0.0
        """Simulated seconds that each second of `cpu` takes. They pass at the next pause."""
        self.cpu_each_call = 0.0
        self.in_handler = False
        """False while the sandbox or an interceptor is at work on the handler's coroutine."""
        self._clock = clock
        self._since = 0.0
        self._cpu_charged = 0.0
        self._sandbox_failure: BaseException | None = None

    def __repr__(self) -> str:
        return f"<{self.function} at {self.start:.3f} for {self.duration:.3f} s: {self.error!r}>"

    @property
    def now(self) -> float:
        return self._clock.now

    @property
    def duration(self) -> float:
        """Simulated seconds."""
        return round((self._clock.now if self.end is None else self.end) - self.start, 6)

    def begin(
        self, body: Callable[[], Any], environ: dict[bytes, bytes], done: Callable[[], None]
    ) -> None:
        self._environ = environ
        self._done: Callable[[], None] | None = done
        self._coroutine = greenlet(lambda: self._run(body))
        self._resume()

    def pause(self, seconds: float, *, stop_timeout: bool = False) -> None:
        """Let time pass. With `stop_timeout` it does not count, so a lease can be outlived."""
        self.check_alive()
        if stop_timeout:
            self.deadline += seconds
        wake = self._clock.now + seconds + (self.cpu - self._cpu_charged) * self.slowdown
        self._cpu_charged = self.cpu
        self._timer = self._clock.at(min(wake, self.deadline), self._resume)
        assert self._coroutine.parent is not None
        self._coroutine.parent.switch()
        self.check_alive()
        if wake > self.deadline:
            self.kill("Task timed out")

    def kill(self, reason: str = "Killed") -> None:
        """End the invocation now, as a crash would."""
        if self.end is not None or self.error:
            return
        self.error = Killed(reason)
        if Invocation.current is self:
            raise self.error
        self._timer.cancel()
        self._clock.after(0, self._resume)

    def discard(self) -> None:
        """Unwind the coroutine and tell no one, because the sandbox is going away."""
        self.error, self._done = Killed("The sandbox was reset"), None
        self._resume()

    def abort(self, failure: BaseException) -> None:
        """Raise `failure` from `advance`, past any `except` in the handler."""
        self._sandbox_failure = failure
        self.kill("The sandbox failed")

    def check_alive(self) -> None:
        if self.error:
            raise Killed(*self.error.args)

    def enter_handler(self) -> None:
        self.in_handler, self._since = True, time.thread_time()

    def leave_handler(self) -> None:
        self.in_handler = False
        self.cpu += time.thread_time() - self._since

    def charge_cold_start(self, seconds: float) -> None:
        """In place of the processor time so far, which a process with its imports understates."""
        self.cpu = 0
        self.pause(seconds, stop_timeout=True)
        self.enter_handler()

    def _run(self, body: Callable[[], Any]) -> None:
        self.enter_handler()
        try:
            try:
                self.result = body()
            finally:
                self.leave_handler()
            if self.slowdown:
                self.pause(0)
        except (Exception, Killed) as error:
            self.error = self.error or error

    def _resume(self) -> None:
        # Swapping the mapping behind os.environ costs nothing; setting each variable would cost
        # more than the call that the handler is waiting for.
        environ: Any = os.environ
        outside = environ._data, sys.stdout
        Invocation.current, environ._data, sys.stdout = self, self._environ, STDOUT
        try:
            self._coroutine.switch()
        finally:
            Invocation.current = None
            environ._data, sys.stdout = outside
        if self._coroutine.dead:
            self.end = self._clock.now
            if self._done:
                self._done()
            if self._sandbox_failure:
                raise self._sandbox_failure


class _Stdout(io.TextIOBase):
    """Loggers keep the stream that they were created with, so all invocations share this one."""

    def write(self, text: str) -> int:
        invocation = Invocation.current
        if invocation is None:
            return sys.stdout.write(text)
        return len(text) if invocation.error else invocation.output.write(text)


STDOUT: Any = _Stdout()
