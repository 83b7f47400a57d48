"""Where a task is reached in awsvpc, bridge and host mode, and outside AWS."""

import pytest

from tests.scenarios.ecs_helpers import GROUP, WEB, host_ports, select, task_targets


@pytest.fixture
def bridge(fleets):
    return fleets.task_definition("web", [{"containerPort": 8080, "name": "http"}], mode="bridge")


def test_an_awsvpc_task_joins_each_group_with_the_address_of_its_family(sandbox, account, fleets):
    ipv4 = account.target_group("four", GROUP, type="ip")
    ipv6 = account.target_group("six", GROUP, type="ip", IpAddressType="ipv6")
    fleets.service("web", select())
    sandbox.advance(1)
    assert account.targets(ipv4) == task_targets(fleets)
    assert account.members(ipv6) == {fleets.task_address(t, ipv6=True) for t in fleets.tasks("web")}


@pytest.mark.parametrize("count", [0, 2])
def test_an_awsvpc_service_cannot_join_an_instance_group(sandbox, account, fleets, tagbind, count):
    account.target_group("web", GROUP, type="instance")
    fleets.service("web", select(), count=count)
    sandbox.advance(60)
    [finding] = tagbind.findings()
    assert (finding.code, finding.fix) == ("TypeMismatch", "Use a group with target type ip.")
    assert tagbind.writes() == []


def test_a_service_in_another_vpc_needs_vpc_any(sandbox, account, fleets, tagbind):
    group = account.target_group("web", GROUP, type="ip")
    service = fleets.service("web", select(), network=account.vpc("10.1.0.0/16"))
    sandbox.advance(5)
    assert (tagbind.codes(), tagbind.writes()) == ({"VpcMismatch"}, [])
    account.tag(service, select("vpc:any"))
    sandbox.advance(60)
    assert account.targets(group) == task_targets(fleets)


def test_two_bridge_tasks_on_one_instance_are_two_targets_and_one_leaves_alone(
    sandbox, account, fleets, bridge
):
    by_id = account.target_group("by-id", GROUP)
    by_address = account.target_group("by-address", GROUP, type="ip")
    instance = fleets.container_instance()
    address = account.address(instance)
    fleets.service("web", select("port:http"), definition=bridge)
    sandbox.advance(30)
    first, second = host_ports(fleets)
    assert account.targets(by_id) == {(instance, first), (instance, second)}
    assert account.targets(by_address) == {(address, first), (address, second)}

    fleets.stop_task(fleets.tasks("web")[0])
    sandbox.advance(1)
    assert account.health(by_id) == {(instance, first): "draining", (instance, second): "healthy"}
    assert account.targets(by_address) == {(address, second)}


def test_a_port_inside_a_range_is_registered_on_its_own_host_port(sandbox, account, fleets):
    group = account.target_group("web", GROUP)
    instance = fleets.container_instance()
    ranged = fleets.task_definition("web", [{"containerPortRange": "9000-9009"}], mode="bridge")
    task = fleets.task(select("port:9003"), definition=ranged)
    sandbox.advance(15)
    [binding] = fleets.describe_task(task)["containers"][0]["networkBindings"]
    assert account.targets(group) == {(instance, int(binding["hostPortRange"].split("-")[0]) + 3)}


def test_dockers_second_binding_for_ipv6_does_not_make_a_port_ambiguous(
    sandbox, account, fleets, bridge
):
    def bind_ipv6_too(call):
        for task in call.reply["tasks"] if call.operation == "DescribeTasks" else ():
            bindings = task["containers"][0].get("networkBindings", [])
            bindings += [b | {"bindIP": "::", "hostPort": b["hostPort"] + 1000} for b in bindings]

    sandbox.after_call.append(bind_ipv6_too)
    group = account.target_group("web", GROUP)
    instance = fleets.container_instance()
    fleets.service("web", select("port:http"), definition=bridge, count=1)
    sandbox.advance(5)
    assert account.targets(group) == {(instance, *host_ports(fleets))}


def test_host_mode_tasks_are_registered_on_their_container_port_and_die_with_their_host(
    sandbox, account, fleets
):
    group = account.target_group("web", GROUP)
    doomed, spared = fleets.container_instance(), fleets.container_instance()
    fleets.service("web", select(), definition=fleets.task_definition("web", mode="host"))
    sandbox.advance(30)
    assert account.targets(group) == {(doomed, 8080), (spared, 8080)}
    account.terminate(doomed)
    sandbox.advance(1)
    assert account.targets(group) == {(spared, 8080)}


def test_a_service_moves_from_bridge_to_awsvpc_within_one_ip_group(
    sandbox, account, fleets, bridge
):
    group = account.target_group("web", GROUP, type="ip", delay=30)
    fleets.container_instance()
    fleets.service("web", select(), definition=bridge)
    sandbox.advance(30)
    old = account.targets(group)
    launch = fleets.launch_options(fleets.task_definition("web"))
    del launch["launchType"]
    fleets.ecs.update_service(**WEB, **launch)
    sandbox.advance(10)
    new = {(fleets.task_address(task), 8080) for task in fleets.tasks("web")[2:]}
    assert account.targets(group) == old | new
    sandbox.advance(30)
    assert account.targets(group) == new


def test_an_ecs_anywhere_task_joins_by_its_machines_address_only_with_vpc_any(
    sandbox, account, fleets, tagbind, bridge
):
    group = account.target_group("web", GROUP, type="ip")
    account.target_group("by-id", GROUP)
    fleets.external_instance("192.168.1.10")
    service = fleets.service("web", select(), definition=bridge, count=1, launchType="EXTERNAL")
    sandbox.advance(5)
    assert (tagbind.codes(), tagbind.writes()) == ({"VpcMismatch", "TypeMismatch"}, [])

    account.tag(service, select("vpc:any"))
    sandbox.advance(60)
    [call] = tagbind.writes()
    [port] = host_ports(fleets)
    assert call.params == {
        "TargetGroupArn": group,
        "Targets": [{"Id": "192.168.1.10", "Port": port, "AvailabilityZone": "all"}],
    }


def test_an_outside_machine_whose_address_is_also_in_the_vpc_is_refused(
    sandbox, account, fleets, tagbind, bridge
):
    account.target_group("web", GROUP, type="ip", in_use=False)
    fleets.external_instance("10.0.0.50")
    fleets.service("web", select("vpc:any"), definition=bridge, launchType="EXTERNAL")
    sandbox.advance(5)
    assert (tagbind.codes(), tagbind.writes()) == ({"VpcMismatch"}, [])


def test_a_running_task_stays_when_systems_manager_omits_its_machine(
    sandbox, account, fleets, tagbind, bridge
):
    def omit(call):
        if call.operation == "DescribeInstanceInformation":
            call.reply = {"InstanceInformationList": []}

    group = account.target_group("web", GROUP, type="ip")
    fleets.external_instance("192.168.1.10")
    fleets.service("web", select("vpc:any"), definition=bridge, launchType="EXTERNAL")
    sandbox.advance(30)
    sandbox.before_call.append(omit)
    sandbox.advance(330)
    assert (len(account.targets(group)), tagbind.removals()) == (2, [])
