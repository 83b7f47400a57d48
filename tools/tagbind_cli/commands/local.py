"""`tagbind demo` and `tagbind sandbox`, which need the sandbox extra and no AWS account."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tagbind_cli.result import FINE, Result, Stop
from tagbind_cli.screen import Screen
lazy from tagbind_cli.demo.scenes import play
lazy from tagbind_sandbox import server
lazy from tagbind_sandbox.sandbox import check_members


def demo(screen: Screen) -> Result:
    with _the_extra(screen):
        return play(screen)


def sandbox(screen: Screen, port: int, *, manual_clock: bool, members: Sequence[str] = ()) -> int:
    try:  # The server would print its own advice, and exit with status 1.
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise Stop(f"Could not listen on port {port}. Choose another with --port.") from None
    with _the_extra(screen):
        try:
            check_members(members)
        except ValueError as error:
            raise Stop(str(error)) from None

        def ready(port: int) -> None:
            screen.end_progress()
            if screen.json:
                screen.result(Result({"environment": server.exports(port)}))
            else:
                server.print_exports(port)

        server.serve(port, manual_clock, ready, members)
    return FINE


@contextmanager
def _the_extra(screen: Screen) -> Iterator[None]:
    screen.progress("Starting the sandbox")
    try:
        yield
    except ModuleNotFoundError as error:
        raise Stop(f"{error.name} is missing. Install tagbind with its sandbox extra.") from None
