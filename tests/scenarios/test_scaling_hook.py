"""When the termination hook is installed and removed, and whose hooks are left alone."""

import pytest

from tests.scenarios.steps import (
    AT_ONCE,
    AUDIT,
    GRACE,
    MIN_HEALTHY,
    SELECT,
    TAGS_NOTICED,
    WANTS_WEB,
    WARM_UP,
    app,
    throughout,
    until,
)

DEFAULT_DELAY = 300
TERMINATING = "autoscaling:EC2_INSTANCE_TERMINATING"
LAUNCHING = "autoscaling:EC2_INSTANCE_LAUNCHING"


@pytest.fixture
def group(account):
    return account.target_group("web", app("web"), delay=100, in_use=False)


@pytest.fixture
def hooks(fleets):
    def by_name():
        reply = fleets.autoscaling.describe_lifecycle_hooks(AutoScalingGroupName="web")
        return {hook["LifecycleHookName"]: hook for hook in reply["LifecycleHooks"]}

    return by_name


def declared(name, transition=TERMINATING, **settings):
    return {"LifecycleHookName": name, "LifecycleTransition": transition, **settings}


def test_the_hook_is_there_for_as_long_as_the_group_is_bound(sandbox, account, fleets, hooks):
    fleets.auto_scaling_group("web", WANTS_WEB, LifecycleHookSpecificationList=[declared("backup")])
    theirs = hooks()
    sandbox.advance(TAGS_NOTICED)
    assert hooks() == theirs

    account.target_group("web", app("web"), in_use=False)
    until(sandbox, lambda: "tagbind-drain" in hooks(), within=AT_ONCE)
    hook = hooks()["tagbind-drain"]
    assert (hook["LifecycleTransition"], hook["DefaultResult"]) == (TERMINATING, "CONTINUE")
    assert hook["HeartbeatTimeout"] == 180

    fleets.untag_group("web", SELECT)
    throughout(sandbox, lambda: hooks() != theirs, GRACE + DEFAULT_DELAY, every=30)
    until(sandbox, lambda: hooks() == theirs, within=TAGS_NOTICED + 2 * AUDIT)


def test_the_hook_goes_when_the_target_group_does(sandbox, account, fleets, group, hooks):
    fleets.auto_scaling_group("web", WANTS_WEB)
    until(sandbox, hooks, within=5)
    account.delete_group(group)
    until(sandbox, lambda: not hooks(), within=AUDIT + 60)


def test_a_hook_that_someone_deletes_is_put_back(sandbox, fleets, group, hooks):
    fleets.auto_scaling_group("web", WANTS_WEB)
    until(sandbox, hooks, within=5)
    fleets.autoscaling.delete_lifecycle_hook(
        AutoScalingGroupName="web", LifecycleHookName="tagbind-drain"
    )
    until(sandbox, hooks, within=AUDIT)


def test_a_group_held_without_its_tag_gets_its_hook_back_only_with_the_tag(
    sandbox, account, fleets, tagbind, hooks
):
    group = account.target_group("web", app("web") | {MIN_HEALTHY: "1"})
    arn = fleets.auto_scaling_group("web", WANTS_WEB)
    sandbox.advance(WARM_UP)
    account.untag(arn, SELECT)
    sandbox.advance(TAGS_NOTICED)
    fleets.autoscaling.delete_lifecycle_hook(
        AutoScalingGroupName="web", LifecycleHookName="tagbind-drain"
    )
    sandbox.advance(AUDIT)
    assert account.members(group)
    assert len(sandbox.calls_to("autoscaling", "PutLifecycleHook")) == 1
    assert [finding.code for finding in tagbind.findings()] == ["RemovalHeld"]

    account.tag(arn, WANTS_WEB)
    until(sandbox, hooks, within=TAGS_NOTICED)


def test_a_group_that_is_created_again_gets_the_hook_again(sandbox, account, fleets, group, hooks):
    fleets.auto_scaling_group("web", WANTS_WEB)
    sandbox.advance(WARM_UP)
    fleets.autoscaling.delete_auto_scaling_group(AutoScalingGroupName="web", ForceDelete=True)
    fleets.auto_scaling_group("web", WANTS_WEB)
    sandbox.advance(10)
    assert account.members(group) == set(fleets.in_service("web"))
    until(sandbox, hooks, within=AUDIT)


def test_hook_off_binds_without_a_hook_and_removes_an_earlier_one(
    sandbox, account, fleets, group, hooks
):
    fleets.auto_scaling_group("web", {SELECT: "app=web hook:off"})
    _, staying = fleets.in_service("web")
    throughout(sandbox, lambda: not hooks(), 70)
    fleets.scale("web", 1)
    until(sandbox, lambda: account.members(group) == {staying}, within=AT_ONCE)

    fleets.tag_group("web", WANTS_WEB)
    until(sandbox, hooks, within=TAGS_NOTICED)
    fleets.tag_group("web", {SELECT: "app=web hook:off"})
    until(sandbox, lambda: not hooks(), within=TAGS_NOTICED)
    assert account.members(group) == {staying}


@pytest.mark.parametrize("edit", ["app=web hook:off", None])
def test_the_hook_is_not_removed_under_a_draining_instance(sandbox, account, fleets, hooks, edit):
    account.target_group("web", app("web"), delay=400, in_use=False)
    fleets.auto_scaling_group("web", WANTS_WEB)
    leaving, _ = fleets.in_service("web")
    sandbox.advance(WARM_UP)
    fleets.scale("web", 1)
    sandbox.advance(5)
    fleets.tag_group("web", {SELECT: edit}) if edit else fleets.untag_group("web", SELECT)
    throughout(sandbox, lambda: fleets.states("web").get(leaving) == "Terminating:Wait", 390)
    # With no selector, the other instance drains too. Audits then forget it, and its link.
    until(sandbox, lambda: not hooks(), within=120 if edit else 120 + 2 * AUDIT)


@pytest.mark.parametrize(("selector", "heartbeat"), [("app=web", 30), ("app=web hook:off", 900)])
def test_a_hook_that_the_user_declared_is_used_and_left_in_place(
    sandbox, fleets, group, hooks, selector, heartbeat
):
    own = declared("tagbind-drain", HeartbeatTimeout=heartbeat, DefaultResult="CONTINUE")
    fleets.auto_scaling_group("web", {SELECT: selector}, LifecycleHookSpecificationList=[own])
    theirs, (leaving, _) = hooks(), fleets.in_service("web")
    sandbox.advance(WARM_UP)

    fleets.scale("web", 1)
    throughout(sandbox, lambda: fleets.states("web")[leaving] == "Terminating:Wait", 100)
    until(sandbox, lambda: fleets.states("web")[leaving] != "Terminating:Wait", within=15)
    fleets.untag_group("web", SELECT)
    sandbox.advance(AUDIT)
    assert hooks() == theirs


def test_a_launch_hook_of_that_name_is_reported_and_not_overwritten(
    sandbox, fleets, tagbind, group, hooks
):
    own = declared("tagbind-drain", LAUNCHING, HeartbeatTimeout=30, DefaultResult="CONTINUE")
    fleets.auto_scaling_group("web", WANTS_WEB, LifecycleHookSpecificationList=[own])
    theirs = hooks()
    sandbox.advance(90)
    assert hooks() == theirs
    [finding] = tagbind.findings()
    assert "will not drain" in finding.message


@pytest.mark.parametrize("obstacle", ["PutLifecycleHook", "DescribeLifecycleHooks"])
def test_members_bind_even_if_the_hook_cannot_be_installed(
    sandbox, account, fleets, tagbind, group, hooks, obstacle
):
    sandbox.fail("autoscaling", obstacle, "AccessDenied")
    fleets.auto_scaling_group("web", WANTS_WEB)
    sandbox.advance(90)
    assert account.members(group) == set(fleets.in_service("web"))
    [finding] = tagbind.findings()
    assert "will not drain" in finding.message

    sandbox.faults.clear()
    until(sandbox, lambda: hooks() and not tagbind.codes(), within=60)
