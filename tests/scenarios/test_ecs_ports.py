"""`port:` is a container port, resolved for each task from its own revision."""

import pytest

from tests.scenarios.ecs_helpers import GROUP, WEB, select, task_targets

HTTP = {"containerPort": 8080, "name": "http"}
ADMIN = {"containerPort": 9000, "name": "admin"}
SYSLOG = {"containerPort": 514, "name": "syslog", "protocol": "udp"}
PROXY = {"name": "proxy", "portMappings": [{"containerPort": 9901, "name": "admin"}]}


@pytest.fixture
def definition(fleets):
    return fleets.task_definition("web", [HTTP, ADMIN, SYSLOG], sidecars=[PROXY])


def test_every_form_of_port_resolves_to_its_container_port(sandbox, account, fleets, definition):
    ports = {"8080": 8080, "http": 8080, "app/admin": 9000, "proxy/admin": 9901, "proxy/9901": 9901}
    groups = [account.target_group(f"g{n}", GROUP, type="ip") for n in range(len(ports))]
    selector = " + ".join(f"name:g{n} port:{asked}" for n, asked in enumerate(ports))
    fleets.service("web", {"tagbind:select": selector}, definition=definition)
    sandbox.advance(2)
    for group, port in zip(groups, ports.values(), strict=True):
        assert account.targets(group) == task_targets(fleets, port)


def test_the_default_is_the_groups_port_or_else_the_only_port_of_its_protocol(
    sandbox, account, fleets, definition
):
    admin = account.target_group("admin", GROUP, type="ip", port=9000)
    logs = account.target_group("logs", GROUP, type="ip", port=5140, Protocol="UDP")
    fleets.service("web", select(), definition=definition)
    sandbox.advance(2)
    assert account.targets(admin) == task_targets(fleets, 9000)
    assert account.targets(logs) == task_targets(fleets, 514)


@pytest.mark.parametrize("option", ["port:grpc", "port:81", "port:admin", "port:syslog", ""])
def test_an_unknown_or_ambiguous_port_registers_nothing_and_lists_the_ports_there_are(
    sandbox, account, fleets, tagbind, definition, option
):
    account.target_group("web", GROUP, type="ip")
    fleets.service("web", select(option), definition=definition)
    sandbox.advance(5)
    [finding] = tagbind.findings("PortUnresolved")
    assert all(word in finding.message for word in ("main/web", "http", "8080", "proxy/9901"))
    assert tagbind.writes() == []


def test_a_name_edited_to_one_that_does_not_exist_leaves_the_working_targets_alone(
    sandbox, account, fleets, tagbind, definition
):
    group = account.target_group("web", GROUP, type="ip")
    service = fleets.service("web", select("port:http"), definition=definition)
    sandbox.advance(30)
    assert account.targets(group) == task_targets(fleets, 8080)
    sandbox.calls.clear()

    account.tag(service, select("port:htpp"))
    sandbox.advance(600)
    [finding] = tagbind.findings("PortUnresolved")
    assert "port:htpp" in finding.message
    assert "named http" in finding.message
    assert tagbind.writes() == []


def test_two_revisions_of_one_service_are_each_registered_on_their_own_port(
    sandbox, account, fleets
):
    group = account.target_group("web", GROUP, type="ip", delay=30)
    fleets.service("web", select("port:http"), definition=fleets.task_definition("web", [HTTP]))
    sandbox.advance(30)
    old = task_targets(fleets, 8080)
    moved = fleets.task_definition("web", [HTTP | {"containerPort": 3000}])
    fleets.ecs.update_service(**WEB, taskDefinition=moved)
    sandbox.advance(10)
    new = {(address, 3000) for address, _ in task_targets(fleets) - old}
    assert account.targets(group) == old | new
    sandbox.advance(30)
    assert account.targets(group) == new


def test_a_revision_that_lacks_the_port_keeps_out_only_its_own_tasks(
    sandbox, account, fleets, tagbind
):
    group = account.target_group("web", GROUP, type="ip")
    fleets.service("web", select("port:http"), definition=fleets.task_definition("web", [HTTP]))
    sandbox.advance(30)
    old = task_targets(fleets)
    slow = {"command": ["CMD", "true"], "startPeriod": 300}
    renamed = fleets.task_definition("web", [ADMIN], healthCheck=slow)
    fleets.ecs.update_service(**WEB, taskDefinition=renamed)
    sandbox.advance(60)
    assert account.targets(group) == old
    assert tagbind.codes() == {"PortUnresolved", "RollingOut"}


def test_one_task_can_be_in_one_group_on_two_ports(sandbox, account, fleets, definition):
    group = account.target_group("web", GROUP, type="ip")
    fleets.service("web", select("port:http + app=web port:9000"), definition=definition)
    sandbox.advance(2)
    assert account.targets(group) == task_targets(fleets, 8080) | task_targets(fleets, 9000)
