"""The sandbox over HTTP, on the loopback interface.

Connections have threads of their own, but hand each request to the one thread that owns the
simulation. So requests are served one at a time, and two writers cannot both win a condition.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from time_machine import escape_hatch
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from tagbind_sandbox import control, wire
from tagbind_sandbox.ambient import SAFE_ENVIRONMENT
from tagbind_sandbox.aws import REGION, Json
from tagbind_sandbox.sandbox import Sandbox

_TICK_SECONDS = 0.05

Pending = tuple[Json, bytes, "Future[Response]"]


def exports(port: int) -> dict[str, str]:
    """The variables that point the AWS CLI, boto3, Terraform and `tagbind` at the sandbox."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": REGION,
        **{name: value for name, value in SAFE_ENVIRONMENT.items() if not name.endswith("_FILE")},
    }


def print_exports(port: int) -> None:
    print("\n".join(f"export {name}={value}" for name, value in exports(port).items()), flush=True)


def serve(
    port: int,
    manual_clock: bool = False,
    ready: Callable[[int], object] = print_exports,
    members: Sequence[str] = (),
) -> None:
    """Serve until interrupted. `ready` is given the port, which with 0 the system chooses."""
    inbox: queue.SimpleQueue[Pending] = queue.SimpleQueue()

    def application(environ: Json, start_response: Any) -> Iterable[bytes]:
        reply: Future[Response] = Future()
        inbox.put((environ, Request(environ).get_data(), reply))
        return reply.result()(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with (
        make_server("127.0.0.1", port, application, threaded=True) as server,
        # A client's waiter would never see a machine start while a manual clock stands still.
        # A newcomer that took the address just freed would wait out its predecessor's drain.
        Sandbox(
            start=int(time.time()), instant_machines=True, fresh_addresses=True, members=members
        ) as sandbox,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        ready(server.server_port)
        with suppress(KeyboardInterrupt):
            _simulate(sandbox, inbox, manual_clock)
        server.shutdown()


def _simulate(sandbox: Sandbox, inbox: queue.SimpleQueue[Pending], manual_clock: bool) -> None:
    followed = sandbox.now
    while True:
        pending = None
        with suppress(queue.Empty):
            pending = inbox.get(timeout=None if manual_clock else _TICK_SECONDS)
        real = escape_hatch.time.time()
        if not manual_clock:
            sandbox.advance(max(real - followed, 0), finish=False)
        followed = real
        sandbox.start = int(real) if manual_clock else real  # where a reset would put the clock
        if pending:
            environ, body, reply = pending
            try:
                reply.set_result(_answer(sandbox, environ, body))
            except Exception as error:
                reply.set_exception(error)


def _answer(sandbox: Sandbox, environ: Json, body: bytes) -> Response:
    if environ["PATH_INFO"].startswith(control.PREFIX):
        return control.answer(sandbox, environ["REQUEST_METHOD"], environ["PATH_INFO"], body)
    response = wire.answer(sandbox.world.region, environ, body)
    sandbox.advance(0, finish=False)  # The machines move; every delivery to a handler takes time.
    return response
