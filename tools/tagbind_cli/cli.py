"""The commands' arguments and help. Their code is imported lazily, so `--help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Context, Option
from typer.core import TyperGroup

from tagbind_cli.result import Result, Stop
lazy from tagbind_cli.commands.check import check as run_check
lazy from tagbind_cli.commands.control import pause as run_pause
lazy from tagbind_cli.commands.control import resume as run_resume
lazy from tagbind_cli.commands.control import sync as run_sync
lazy from tagbind_cli.commands.explain import explain as run_explain
lazy from tagbind_cli.commands.history import history as run_history
lazy from tagbind_cli.commands.local import demo as run_demo
lazy from tagbind_cli.commands.local import sandbox as run_sandbox
lazy from tagbind_cli.commands.package import package as run_package
lazy from tagbind_cli.commands.plan import plan as run_plan
lazy from tagbind_cli.commands.requests import adopt as run_adopt
lazy from tagbind_cli.commands.requests import approve as run_approve
lazy from tagbind_cli.commands.resolve import resolve as run_resolve
lazy from tagbind_cli.commands.status import status as run_status
lazy from tagbind_cli.commands.uninstall import uninstall as run_uninstall
lazy from tagbind_cli.commands.wait import goal_of
lazy from tagbind_cli.commands.wait import wait as run_wait

# Rich's help formatter takes as long to import as boto3 does.
app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})

_LONGEST_NAME = 512


def _name(text: str) -> str:
    if not (0 < len(name := text.strip()) <= _LONGEST_NAME and name.isprintable()):
        raise typer.BadParameter(f"give 1 to {_LONGEST_NAME} printable characters")
    return name


Resource = Annotated[
    str, Argument(metavar="RESOURCE", help="An ARN, an id or a name.", callback=_name)
]
Group = Annotated[
    str, Argument(metavar="GROUP", help="A target group's ARN or name.", callback=_name)
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


class Clock(StrEnum):
    REAL = "real"
    MANUAL = "manual"


def build() -> TyperGroup:
    """The command line, with the shared options accepted after a command as well as before it."""
    root = cast(TyperGroup, typer.main.get_command(app))
    shared = [option for option in root.params if option.name in _SHARED]
    for command in root.commands.values():
        command.params += shared
    return root


def _keep(context: Context, option: typer.CallbackParam, value: str | None) -> None:
    if value and context.obj:
        context.obj.options[option.name] = value


def _shared(help: str) -> object:
    return Option(help=help, metavar="NAME", callback=_keep, expose_value=False)


def _example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  tagbind {line}" for line in lines)


_SHARED = ("stack", "profile", "region", "json")


@app.callback(epilog=_example("plan", "explain i-0abc1234def567890"))
def tagbind(
    stack: Annotated[str | None, _shared("The deployment's stack.  [default: Tagbind]")] = None,
    profile: Annotated[str | None, _shared("The AWS profile.")] = None,
    region: Annotated[str | None, _shared("The AWS Region.")] = None,
    json: Annotated[bool, Option("--json", help="Print one object.", expose_value=False)] = False,
) -> None:
    """Keeps load balancer target groups filled by tags.

    Exit status: 0 fine, 1 a problem was found or a wait timed out, 2 wrong usage or AWS could
    not be read.
    """


@app.command(epilog=_example("plan --region eu-west-1"))
def plan(context: Context) -> Result:
    """Show what would change. Writes nothing.

    It reads AWS afresh, and works before anything is deployed.
    """
    return run_plan(context.obj.aws, context.obj.screen)


@app.command(epilog=_example("explain i-0abc1234def567890", "explain main/checkout"))
def explain(context: Context, resource: Resource) -> Result:
    """Say why a workload, member or group is or is not bound."""
    return run_explain(context.obj.aws, context.obj.screen, resource)


@app.command(epilog=_example("status", "status web-blue", "status --all --json"))
def status(
    context: Context,
    group: Annotated[
        str | None,
        Argument(metavar="[GROUP]", help="A group, or a workload or load balancer for its groups."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="Show every group and finding.")] = False,
) -> Result:
    """Show what needs a person, then groups and targets.

    With more than 20 groups it gives a summary, and reads ELB only for a few that are in trouble.
    """
    group = None if group is None else _name(group)
    return run_status(context.obj.aws, context.obj.screen, group, everything=everything)


@app.command(epilog=_example("wait main/checkout --healthy all --timeout 300"))
def wait(
    context: Context,
    resource: Resource,
    registered: Annotated[
        str | None, Option(metavar="N", help="Until N are registered in each group.")
    ] = None,
    healthy: Annotated[
        str | None, Option(metavar="N", help="Until N are healthy in each group.")
    ] = None,
    drained: Annotated[bool, Option("--drained", help="Until ELB lists none of it.")] = False,
    groups: Annotated[
        int | None, Option(min=1, metavar="N", help="And until at least N groups match.")
    ] = None,
    timeout: Annotated[int, Option(min=0, metavar="S", help="Give up after S seconds.")] = 600,
) -> Result:
    """Wait until today's tags are in effect.

    With no option: until every member is registered in every group that matches, and has left the
    others. N is a number, a percentage of the desired count such as 80%, or all. Members that a
    rollout is replacing do not count, and no match is not success.
    """
    goal = goal_of(registered, healthy, groups, drained=drained)
    return run_wait(context.obj.aws, context.obj.screen, resource, goal, timeout)


@app.command(epilog=_example("history web-blue"))
def history(context: Context, resource: Resource) -> Result:
    """List the last 30 days' registrations and removals."""
    return run_history(context.obj.aws, context.obj.screen, resource)


@app.command(epilog=_example("check 'app=web same:env port:8080'", "check same:team --accept"))
def check(
    context: Context,
    value: Annotated[str, Argument(metavar="VALUE", help="A value of tagbind:select.")],
    accept: Annotated[bool, Option("--accept", help="Check it as tagbind:accept.")] = False,
) -> Result:
    """Validate a tag value, offline."""
    return run_check(context.obj.screen, value, accept=accept)


@app.command(epilog=_example("resolve 'app=web env=prod match:one'"))
def resolve(
    context: Context,
    selector: Annotated[str, Argument(metavar="SELECTOR", help="As in tagbind:select.")],
) -> Result:
    """Print the ARNs of the groups that a selector selects.

    They need not have opted in.
    """
    return run_resolve(context.obj.aws, context.obj.screen, selector)


@app.command(epilog=_example("sync"))
def sync(context: Context) -> Result:
    """Ask the deployment for a full sweep now."""
    return run_sync(context.obj.aws, context.obj.screen)


@app.command(epilog=_example("approve web-blue"))
def approve(context: Context, group: Group, yes: Yes = False) -> Result:
    """Let the removals that are held right now go ahead."""
    return run_approve(context.obj.aws, context.obj.screen, group, yes=yes)


@app.command(epilog=_example("adopt web-blue web-green", "adopt --all"))
def adopt(
    context: Context,
    groups: Annotated[
        list[str] | None, Argument(metavar="GROUP...", help="Target groups' ARNs or names.")
    ] = None,
    everywhere: Annotated[bool, Option("--all", help="In every group.")] = False,
    yes: Yes = False,
) -> Result:
    """Take ownership of the foreign targets that a binding wants."""
    if bool(groups) == everywhere:
        raise Stop("Give one or more groups, or --all. See --help.")
    names = [*map(_name, groups)] if groups else None
    return run_adopt(context.obj.aws, context.obj.screen, names, yes=yes)


@app.command(epilog=_example("pause --yes"))
def pause(context: Context, yes: Yes = False) -> Result:
    """Stop all writes. Targets stay as they are."""
    return run_pause(context.obj.aws, context.obj.screen, yes=yes)


@app.command(epilog=_example("resume"))
def resume(context: Context) -> Result:
    """Restart writes, and catch up with a full sweep."""
    return run_resume(context.obj.aws, context.obj.screen)


@app.command(epilog=_example("uninstall && cdk destroy"))
def uninstall(
    context: Context,
    purge: Annotated[
        bool, Option("--purge", help="Also deregister its targets and remove its permissions.")
    ] = False,
    yes: Yes = False,
) -> Result:
    """Pause and remove tagbind's hooks, before cdk destroy."""
    return run_uninstall(context.obj.aws, context.obj.screen, purge=purge, yes=yes)


@app.command(epilog=_example("package dist", "package dist --bucket my-artifacts"))
def package(
    context: Context,
    directory: Annotated[Path, Argument(metavar="DIR", help="Created if it does not exist.")],
    bucket: Annotated[
        str | None, Option(metavar="NAME", help="Upload the code, and print how to deploy it.")
    ] = None,
) -> Result:
    """Write the templates and code that install without CDK."""
    return run_package(context.obj.screen, directory, bucket, context.obj.options)


@app.command(epilog=_example("demo"))
def demo(context: Context) -> Result:
    """Watch the real handlers at work, with no AWS account."""
    return run_demo(context.obj.screen)


@app.command(epilog=_example("sandbox --port 4566 --clock manual"))
def sandbox(
    context: Context,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 4566,
    clock: Annotated[Clock, Option(help="A manual clock moves only on request.")] = Clock.REAL,
    member: Annotated[
        list[str] | None, Option(metavar="ID", help="Add a member account. Repeatable.")
    ] = None,
) -> int:
    """Serve a local AWS with tagbind deployed in it."""
    return run_sandbox(
        context.obj.screen, port, manual_clock=clock is Clock.MANUAL, members=member or ()
    )
