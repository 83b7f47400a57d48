"""What holds of every plan, over random histories of one group and a few workloads."""

from dataclasses import replace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from tagbind.core.binding.links import bind
from tagbind.core.binding.matching import Catalog
from tagbind.core.findings import Code, Finding
from tagbind.core.model import Health, Life, Target
from tagbind.core.model.groups import Traffic
from tagbind.core.model.ledger import Ledger, Refusal, Stage
from tagbind.core.plan.desired import ObservedGroup
from tagbind.core.plan.inputs import PlanInput
from tagbind.core.plan.planner import conclude, decide, next_look
from tests.core.builders import KEYS, NOW, group, member, workload

HEALTHY, INITIAL = Health("healthy", ""), Health("initial", "Elb.InitialHealthChecking")
FAILING = Health("unhealthy", "Target.Timeout")
PORTS = {"app=web": {80}, "app=web port:81": {81}, "app=web + app=web port:81": {80, 81}}

names = st.sampled_from(["a", "b"])
addresses = st.sampled_from(["10.0.0.1", "10.0.0.2", "10.0.0.3"])
targets = st.builds(Target, addresses, st.sampled_from([80, 81]))
lives = st.sampled_from([Life.SERVING, Life.SERVING, Life.LEAVING, Life.OUT])


class OneGroup(RuleBasedStateMachine):
    """Every change is followed by a pass, so each plan is checked against the change itself."""

    def __init__(self):
        super().__init__()
        self.now = NOW
        self.group = group()
        self.ledger = Ledger()
        self.elb = {}
        self.foreign = set()
        self.workloads = {}
        self.records = {}

    @rule(
        name=names,
        select=st.sampled_from([*PORTS, None]),
        members=st.dictionaries(addresses, lives),
        fault=st.sampled_from([None, None, "refusal", "crash before", "crash after"]),
    )
    def change_a_workload(self, name, select, members, fault):
        members = tuple(member(a, life=life, since=self.now) for a, life in members.items())
        self.workloads[name] = workload(select, name=name, members=members, desired=2)
        self.run_a_pass(fault)

    @rule(floor=st.sampled_from(["0", "2"]), accept=st.sampled_from(["any", "any", "name:a"]))
    def retag_the_group(self, floor, accept):
        self.group = group(tags={"app": "web", KEYS.accept: accept, KEYS.min_healthy: floor})
        self.run_a_pass()

    @rule(theirs=targets)
    def someone_else_registers(self, theirs):
        if theirs not in self.elb and theirs not in {e.target for e in self.ledger.entries}:
            self.elb[theirs] = HEALTHY
            self.foreign.add(theirs)
        self.run_a_pass()

    @rule(seconds=st.sampled_from([1, 29, 31, 61, 301]), health=st.sampled_from([HEALTHY, FAILING]))
    def time_passes(self, seconds, health):
        self.wait(seconds, health)

    @rule()
    def a_paused_pass_claims_and_releases_nothing(self):
        paused = Finding(Code.PAUSED, "web", "", "")
        plan = decide(replace(self.situation(), idle=paused))
        assert plan.idle
        before = {(e.target, e.wanted) for e in self.ledger.entries}
        assert {e.target for e in plan.ledger.entries} <= {target for target, _ in before}
        assert {(e.target, True) for e in plan.ledger.entries if e.wanted} <= before

    def teardown(self):
        """Left in peace it converges on what the tags say, leaks nothing, and then is idle."""
        self.group = group(tags=self.group.tags | {KEYS.min_healthy: "0"})
        for _ in range(6):
            self.wait(301, HEALTHY)
        assert self.elb.keys() == self.wanted() | self.foreign
        assert {e.target for e in self.ledger.entries} == self.wanted() - self.foreign
        plan = decide(self.situation())
        assert (plan.register, plan.deregister, plan.ledger) == ((), (), self.ledger)
        assert next_look(plan, self.now) is None

    def wait(self, seconds, health):
        self.now += seconds
        self.elb = dict.fromkeys(self.elb, health)
        self.run_a_pass()

    def run_a_pass(self, fault=None):
        plan = decide(self.situation())
        self.check(plan)
        self.ledger = plan.ledger
        if fault == "crash before":
            return
        joining = [entry.target for entry in plan.register]
        refused = dict.fromkeys(joining if fault == "refusal" else (), Refusal(Code.REJECTED, "no"))
        for entry in plan.deregister:
            self.elb.pop(entry.target, None)
        self.elb |= {target: INITIAL for target in joining if target not in refused}
        if fault != "crash after":
            self.ledger = conclude(plan, refused, self.now).ledger

    def check(self, plan):
        stages = {entry.target: entry.stage for entry in plan.ledger.entries}
        held = {entry.target for entry in plan.ledger.entries if entry.wanted}
        serving, leaving = self.addresses(Life.SERVING), self.addresses(Life.LEAVING)
        assert not stages.keys() & self.foreign, "a foreign target is never claimed"
        assert self.elb.keys() - self.foreign <= stages.keys(), "ownership outlives the target"
        assert {target.id for target in held} <= serving | leaving, "the dead are never held"
        assert self.wanted() - self.foreign <= held, "what is wanted is claimed at once"
        for entry in plan.register:
            assert stages[entry.target] == Stage.CLAIMED, "the claim is stored before the write"
            assert entry.target.id in serving
            assert self.accepts(entry.name)
        for entry in plan.deregister:
            assert entry.target in {each.target for each in self.ledger.entries}, "it is ours"
            assert stages[entry.target] == Stage.RELEASING
            assert entry.target not in self.wanted()

    def situation(self):
        catalog, ledgers = Catalog([self.group]), {self.group.arn: self.ledger}
        bound = {
            each.key: bind(each, self.records.get(each.key), catalog, ledgers, KEYS, self.now)
            for each in self.workloads.values()
        }
        self.records = {id: record for id, record in bound.items() if record}
        observed, quiet = ObservedGroup(self.group, dict(self.elb)), Traffic(self.now)
        return PlanInput(observed, self.ledger, self.records, self.now, traffic=quiet)

    def wanted(self):
        return {
            Target(each.addresses[0].value, port)
            for name, owner in self.workloads.items()
            for port in PORTS.get(owner.tags.get(KEYS.select), ())
            for each in owner.members
            if each.life == Life.SERVING and self.accepts(name)
        }

    def addresses(self, life):
        members = (each for owner in self.workloads.values() for each in owner.members)
        return {each.addresses[0].value for each in members if each.life == life}

    def accepts(self, name):
        return self.group.tags[KEYS.accept] in ("any", f"name:{name}")


TestEveryPlan = OneGroup.TestCase
TestEveryPlan.settings = settings(max_examples=150, stateful_step_count=20)
