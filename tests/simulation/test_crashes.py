"""One binding's whole life, with a handler killed before and after each of its writes in turn."""

import itertools
import zlib

import pytest

from tagbind.core.model.ledger import Stage
from tagbind_sandbox import Account
from tests.scenarios.installation import Installation
from tests.scenarios.steps import AUDIT, GRACE, SELECT, WANTS_WEB, app, throughout, until
from tests.simulation.calls import is_write


@pytest.mark.parametrize("when", ["before_call", "after_call"])
def test_no_crash_leaks_a_target_or_leaves_one_out(sandbox, when):
    for victim in itertools.count():
        sandbox.reset()
        if not crashes(sandbox, getattr(sandbox, when), victim):
            break
    assert victim > 30


def crashes(sandbox, interceptors, victim):
    """Plays the story, and says whether it had as many writes as that."""
    account, writes = Account(sandbox), itertools.count()
    group = account.target_group("web", app("web"), in_use=False, delay=0)
    instance = account.instance()
    sandbox.advance(20)

    def crash(call):
        in_story = is_write(call) and call.invocation.function != "sweeper"
        if in_story and next(writes) == victim:
            call.invocation.kill()

    interceptors.append(crash)
    account.tag(instance, WANTS_WEB)
    until(sandbox, lambda: account.members(group) == {instance}, within=120)
    account.terminate(instance)
    until(sandbox, lambda: not account.members(group), within=120)
    interceptors.clear()
    stock = Installation(sandbox).stock
    until(sandbox, lambda: not stock().records and not stock().ledgers, within=AUDIT)
    return next(writes) > victim


@pytest.fixture
def bound(sandbox, account):
    group = account.target_group("web", app("web"), in_use=False, delay=0)
    instance = account.instance(WANTS_WEB)
    sandbox.advance(20)
    return group, instance


def test_a_removal_that_elb_accepts_but_does_not_make_is_repeated(sandbox, account, bound):
    def swallow_once(call):
        if call.operation == "DeregisterTargets":
            call.reply = {}
            sandbox.after(0, sandbox.before_call.clear)

    def show_it_gone(call):
        if call.operation == "DescribeTargetHealth" and sandbox.now < lagging_until:
            call.reply = {"TargetHealthDescriptions": []}

    group, instance = bound
    sandbox.before_call.append(swallow_once)
    account.stop(instance)
    until(sandbox, lambda: sandbox.calls_to("elbv2", "DeregisterTargets"), within=5)
    lagging_until = sandbox.now + 20
    sandbox.after_call.append(show_it_gone)
    until(sandbox, lambda: not account.members(group), within=AUDIT)


@pytest.mark.parametrize("timeout", [30, 900], ids=["as deployed", "time-out raised by hand"])
def test_a_worker_that_wakes_after_its_lease_does_not_make_its_old_removal(
    sandbox, account, bound, timeout
):
    """As deployed, the meter refuses the call too, because the invocation's time is up."""
    sandbox.functions["reconciler"].timeout = timeout

    def announces_the_removal(item):
        """A pass stores this just before it calls ELB. Earlier passes store the ledger too."""
        is_ledger = item["sk"]["S"].startswith("ledgers/")
        return is_ledger and Stage.RELEASING.encode() in zlib.decompress(item["body"]["B"])

    def freeze_once(call):
        if call.operation == "PutItem" and announces_the_removal(call.params["Item"]):
            sandbox.after_call.clear()
            call.invocation.pause(200, stop_timeout=True)

    group, instance = bound
    account.untag(instance, SELECT)
    sandbox.after_call.append(freeze_once)
    until(sandbox, lambda: not sandbox.after_call, within=GRACE + 5)
    account.tag(instance, WANTS_WEB)
    throughout(sandbox, lambda: account.members(group) == {instance}, 240, every=1)
