"""The people and tools that change the account at random, a third party among them."""

import itertools
from contextlib import suppress
from math import inf

from botocore.exceptions import ClientError

from tests.simulation import containers, endpoints, machines, node_groups, scaling, services
from tests.simulation.estate import NothingToPick
from tests.simulation.names import Name
from tests.simulation.resources import ACCEPT, DNS, DRAIN, FLOOR, MALFORMED, MODE, SELECT
from tests.simulation.tags import RandomTags

_KINDS = {
    machines.Instance: 4,
    scaling.ScalingGroup: 4,
    node_groups.NodeGroup: 2,
    services.Service: 5,
    containers.Task: 2,
    endpoints.LoadBalancer: 2,
    endpoints.Function: 2,
    endpoints.Interface: 1,
    endpoints.Endpoint: 1,
    endpoints.Database: 1,
    endpoints.Aurora: 1,
    Name: 2,
}


class Users:
    """They edit tags carelessly and often, so that much of what they ask for matches nothing."""

    PAUSES = (0.1, 0.5, 3, 12, 45)
    """Bursts make races. Lulls let holds run out."""
    MOVES = (12, 36)
    KINDS, TAGS = _KINDS, RandomTags
    IN_USE, ABROAD, BUSY = 0.85, 0.1, 0.5
    """The shares of the groups that have a load balancer, are in another VPC, and have traffic."""

    def __init__(self, estate, outsider):
        self._estate, self._random = estate, estate.random
        self._kinds = self._random.choices(list(self.KINDS), list(self.KINDS.values()), k=2)
        self._tags = self.TAGS(estate)
        self._serial = itertools.count(1)
        self._moves = {
            self.create_workload: 3,
            self.delete_workload: 1,
            self.operate: 12,
            self.retag_workload: 7,
            self.create_group: 1,
            self.delete_group: 1,
            self.retag_group: 5,
            self.edit_as_delete_then_create: 2,
            self.change_health: 1,
            self.toggle_traffic: 1,
            self.replace_workload: 1,
            outsider.register: 2,
            outsider.deregister: 1,
        }

    def found(self):
        """Fills the account, in any order."""
        steps = [(self.create_workload, kind) for kind in self._kinds * 2][:-1]
        steps += [(self.create_group, kind) for kind in self._kinds * 2][:-1]
        self._random.shuffle(steps)
        for step, kind in steps:
            step(kind)

    def move(self):
        [move] = self._random.choices(list(self._moves), list(self._moves.values()))
        with suppress(NothingToPick):
            try:
                move()
            except ClientError as refusal:
                self._estate.note(f"AWS refuses: {refusal.response['Error']['Code']}")
        self._estate.changed()

    def calm_down(self):
        """Ends what would otherwise suspend the promise to converge."""
        for group in self._living(self._estate.groups):
            if MODE in group.tags:
                self._set(group, MODE, None)
        for workload in self._estate.workloads:
            workload.calm_down()

    def create_workload(self, kind=None):
        kind = kind or self._random.choice(self._kinds)
        name, tags = f"w{next(self._serial)}", self._tags.for_a_workload(kind)
        if kind is Name:
            name, tags = f"host{len(self._names())}.test", {}
        if dead := [w for w in self._estate.workloads if type(w) is kind and w.gone and w.reborn]:
            self._estate.note(f"recreate {dead[0]} {tags}")
            dead[0].recreate(tags)
            return
        for home in self._homes_for(kind):
            self._estate.note(f"create {self._estate.workload(kind, name, tags, home)} {tags}")

    def create_group(self, kind=None):
        random, kind = self._random, kind or self._random.choice(self._kinds)
        type = random.choice([*kind.types, *kind.types[:2]])
        if "ip" in kind.types and random.random() < (0.8 if self._estate.sandbox.members else 0.2):
            type = "ip"
        tags = self._tags.for_a_group(kind)
        taken = {group.name for group in self._living(self._estate.groups)}
        name = next(name for n in itertools.count() if (name := f"g{n}") not in taken)
        options = {
            "port": random.choice([80, 80, 8080]),
            "in_use": random.random() < self.IN_USE,
            "delay": random.choice([0, 10, 30, 60, 60]),
            "abroad": type == "ip" and random.random() < self.ABROAD,
            "nlb": random.random() < 0.25,
            "slow_start": 30 * (random.random() < 0.15),
        }
        self._estate.note(f"create {type} group {name} {tags} {options}")
        group = self._estate.group(name, tags, type, **options)
        if group.in_use and random.random() < self.BUSY:
            self._do(group.start_traffic)

    def toggle_traffic(self):
        group = self._any(group for group in self._estate.groups if group.in_use)
        self._do(group.stop_traffic if group.idle_since == inf else group.start_traffic)

    def replace_workload(self):
        """With a twin, as a tool does that creates before it destroys."""
        old = self._any_tagged()
        new = self._estate.workload(type(old), f"w{next(self._serial)}", old.tags, old.home)
        self._estate.note(f"create {new}, a twin of {old}")
        self._estate.sandbox.advance(self._random.choice([2, 12, 40]), finish=False)
        if isinstance(old, scaling.ScalingGroup):
            self._do(old.scale_to_nothing)
        else:
            self._set(old, SELECT, None)

    def delete_workload(self):
        self._do(self._any_tagged().delete)

    def delete_group(self):
        self._do(self._any(self._estate.groups).delete)

    def operate(self):
        self._do(self._estate.pick(self._any(self._estate.workloads).moves()))

    def retag_workload(self):
        workload = self._any_tagged()
        key = self._random.choice([SELECT, SELECT, SELECT, SELECT, DRAIN, "env"])
        self._retag(workload, key, type(workload))

    def retag_group(self):
        keys = [ACCEPT, ACCEPT, ACCEPT, "app", "app", "env", FLOOR, MODE]
        key = self._random.choice(keys + [DNS] * 5 * (Name in self._kinds))
        self._retag(self._any(self._estate.groups), key)

    def edit_as_delete_then_create(self):
        resource = self._random.choice([self._any_tagged(), self._any(self._estate.groups)])
        key = self._estate.pick(k for k in (SELECT, ACCEPT, "app") if k in resource.tags)
        value = resource.tags[key]
        self._set(resource, key, None)
        self._estate.sandbox.advance(self._random.uniform(0, 19), finish=False)
        self._set(resource, key, value)

    def change_health(self):
        id, _ = self._estate.pick(self._any(self._estate.groups).health())
        healthy = self._random.random() < 0.3
        self._estate.note(f"{id} {'passes' if healthy else 'fails'} its health checks")
        self._estate.set_health(id, healthy=healthy)

    def _homes_for(self, kind):
        """Member accounts get workloads of the same name. Only those with an address can join."""
        [own, *members] = self._estate.homes.values()
        if members and kind is not Name and "ip" in kind.types:
            return self._random.choice([members, members, [own, *members], [own, members[0]]])
        return [own]

    def _retag(self, resource, key, kind=None):
        roll = self._random.random()
        if key in resource.tags and roll < (0.7 if key in (DRAIN, MODE, FLOOR) else 0.25):
            self._set(resource, key, None)
        elif key in MALFORMED and roll > 0.8:
            self._set(resource, key, self._random.choice(MALFORMED[key]))
        else:
            self._set(
                resource, key, self._tags.selector(kind) if key == SELECT else self._tags.value(key)
            )

    def _set(self, resource, key, value):
        self._estate.note(f"tag {resource} {key} = {value}")
        resource.untag(key) if value is None else resource.tag({key: value})

    def _do(self, action):
        self._estate.note(f"{action.__self__}: {action.__name__.replace('_', ' ')}")
        action()

    def _names(self):
        return [workload for workload in self._estate.workloads if isinstance(workload, Name)]

    def _any_tagged(self):
        return self._any(w for w in self._estate.workloads if not isinstance(w, Name))

    def _any(self, resources):
        return self._estate.pick(self._living(resources))

    @staticmethod
    def _living(resources):
        return [resource for resource in resources if not resource.gone]
