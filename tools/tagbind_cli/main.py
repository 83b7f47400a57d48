"""The entry point: whatever happens, it ends in one result or one line, and an exit status."""

import gc
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from tagbind_cli.cli import build
from tagbind_cli.result import Result, Stop
from tagbind_cli.run import Run
lazy from tagbind.inspect import diagnose
lazy from tagbind_cli.commands.check import check

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # A large table makes many objects and no garbage, so frequent collections only cost time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Known before parsing, so that a script gets its one object even for wrong usage.
    run = Run(json="--json" in arguments)
    try:
        result = _dispatch(arguments or ["--help"], run)
    except Stop as stop:
        result = _stopped(run, stop)
    except typer.TyperException as error:
        result = _stopped(run, Stop(f"{error.format_message().rstrip('.')}. See --help."))
    except Exception as error:
        failure = diagnose(error)
        result = _stopped(run, Stop(failure.line, *failure.findings))
    finally:
        run.screen.end_progress()
    if isinstance(result, int):  # After --help, shell completion or Ctrl-C.
        return result
    with suppress(BrokenPipeError):
        run.screen.result(result)
    return int(result.status)


def _dispatch(arguments: list[str], run: Run) -> Result | int:
    match [word for word in arguments if word not in ("--json", "--accept")]:
        case ["check", value] if arguments[0] == "check" and not value.startswith("-"):
            # Typer loads pydantic to convert any argument, which would double the time of this.
            return check(run.screen, value, accept="--accept" in arguments)
    result: Result | int = build().main(arguments, "tagbind", standalone_mode=False, obj=run)
    return result


def _stopped(run: Run, stop: Stop) -> Result:
    run.screen.error(stop.line)
    return Result({"error": stop.line}, stop.findings, stop.status)
