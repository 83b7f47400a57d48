"""One run of the command: the options that every command shares, and what follows from them."""

from functools import cached_property

from tagbind_cli.screen import Screen
lazy from tagbind.inspect import Installation, connect


class Run:
    def __init__(self, *, json: bool) -> None:
        self.screen = Screen(json=json)
        self.options: dict[str, str] = {}

    @cached_property
    def aws(self) -> Installation:
        self.screen.progress("Finding the deployment")
        return connect(self.screen.progress, **self.options)
