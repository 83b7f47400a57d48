"""The simulation's checks pass the product, and notice when it has lost a safeguard."""

from contextlib import nullcontext

import pytest

from tagbind.core.model import Group
from tagbind.core.plan import guards, planner
from tagbind.core.rollouts import protection, waves
from tagbind.sources.source import Source
from tests.simulation.history import Simulation
from tests.simulation.machines import Instance
from tests.simulation.resources import ACCEPT, SELECT
from tests.simulation.scaling import ScalingGroup
from tests.simulation.services import Service
from tests.simulation.watch import Violation


@pytest.fixture
def estate(sandbox):
    return Simulation(sandbox).estate


@pytest.fixture(params=["intact", "broken"])
def noticing(request, monkeypatch):
    """In one run of two, breaks the product and expects that violation."""

    def expect(violation, owner, name, replacement):
        if request.param == "intact":
            return nullcontext()
        monkeypatch.setattr(owner, name, replacement)
        return pytest.raises(Violation, match=violation)

    return expect


def in_production(estate, kind, type="instance", *, nlb=False, delay=10, **options):
    tags = {"app": "web", ACCEPT: "any"}
    estate.group("web", tags, type, port=8080, nlb=nlb, delay=delay).start_traffic()
    workload = estate.workload(kind, "web", {SELECT: "app=web"}, **options)
    estate.sandbox.advance(60)
    return workload


def test_a_lost_tag_empties_a_busy_group(estate, noticing):
    fleet = in_production(estate, ScalingGroup, size=1, feature="")
    estate.sandbox.advance(240)
    with noticing("fail, since tagbind removed", guards, "GROUP_GUARDS", ()):
        fleet.untag(SELECT)
        estate.sandbox.advance(60)


def test_a_replacement_costs_capacity(estate, noticing):
    fleet = in_production(estate, ScalingGroup, size=3, feature="")
    with noticing("to serve, for 3", planner, "still_needed", lambda *_: ([], [])):
        fleet.replace()
        estate.sandbox.advance(60)


def test_an_instance_stops_while_an_nlb_still_sends_to_it(estate, noticing):
    fleet = in_production(estate, ScalingGroup, nlb=True, size=2, feature="")
    with noticing("go too soon", Group, "drain_seconds", lambda _, attributes: attributes.delay):
        fleet.scale(1)
        estate.sandbox.advance(140)


def test_ecs_replaces_a_task_that_still_has_requests(estate, noticing):
    service = in_production(estate, Service, "ip", mode="awsvpc", strategy={})
    estate.sandbox.advance(60)
    with noticing("did not hold it", protection, "wanted", lambda *_: set()):
        service.renew()
        estate.sandbox.advance(60)


def test_a_deployment_drains_all_of_its_old_addresses_at_once(estate, noticing):
    service = in_production(estate, Service, "ip", delay=60, mode="awsvpc", strategy={})
    service.fleets.ecs.update_service(cluster="main", service="web", desiredCount=2)
    estate.sandbox.advance(120)
    with noticing("at once", waves, "SHORT_DRAIN", 3600):
        service.renew()
        estate.sandbox.advance(60)


def test_a_terminated_instance_stays_while_ec2_hangs(estate, noticing):
    instance = in_production(estate, Instance, "ip")
    estate.sandbox.hang("ec2")
    with noticing("5 s after the event", Source, "apply_events", lambda _, last, *__: last):
        instance.delete()
        estate.sandbox.advance(10, finish=False)
