"""The stored form of each class of the model: the name under which each field is kept.

These names are the table's format, and never change. To rename a field, keep its stored name here,
as `stored=field`. A new field needs a default. Controllers declare their own state beside it.
"""

from tagbind.core.findings import Finding
from tagbind.core.model.deployments import Deployment
from tagbind.core.model.groups import Attributes, Group, Target, Traffic
from tagbind.core.model.ledger import Change, Entry, Ledger, PolicyEdits, Refusal, Swap, WarmUp
from tagbind.core.model.records import Link, Record, Rule
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.core.model.states import (
    DatabaseState,
    InstanceState,
    NameState,
    ScalingState,
    Scan,
    ServiceState,
    SourceState,
)
from tagbind.core.model.workloads import Address, Member, Note, Port, Workload
from tagbind.core.rollouts.state import Notice, Progress, Protection, Rollout
from tagbind.core.tags.policy import Policy
from tagbind.core.tags.selectors import Binding, HostName, Selector, Term
from tagbind.store.codec import declare

declare(Finding, "code resource message fix escalated")

declare(Group, "arn type port protocol vpc family in_use tags policy changed_at")
declare(Traffic, "at last failed shared")
declare(Target, "id port zone")

declare(
    Ledger,
    "entries links seen seen_policy approved held_since findings grants edits traffic warm_up swap",
)
declare(Change, "at action target workload member reason")
declare(PolicyEdits, "floor floor_deleted closed")
declare(
    Entry,
    "target workload name member stage at reason attempts retry_at refusal strikes failing_since",
)
declare(WarmUp, "slow_start healthy_since")
declare(Swap, "claimant tries at vacant objection")
declare(Refusal, "code text inconclusive invalid")

declare(Record, "workload rules links created edited drained drained_members findings deleted")
declare(Rule, "binding since matched waits_until")
declare(Link, "group binding since lost withdrawn")

declare(RefreshRequest, "key at swept member note forward sure rechecks reply_to then retired")
declare(ReconcileRequest, "workload at swept read_at confirms subnets traffic approve adopt note")

declare(SourceState, "instance scaling database names service")
declare(InstanceState, "launched")
declare(ScalingState, "listing states unsettled missing deferred drain_copy")
declare(ServiceState, "activity scan drain drain_ended")
declare(Scan, "started continued token listed after")
declare(DatabaseState, "writer dual_stack reader replicas cluster")
declare(NameState, "missing superseded awaited steady_since unconfirmed")

declare(
    Workload,
    "key name tags types options members vpc desired parents copy_of is_alias native"
    " scaling_groups host exclusive gone notes state findings warnings"
    " deployment",
)
declare(Note, "at fact version final group")
declare(
    Member,
    "id addresses vpc life state since drain copied_drain ports listeners current waits_in ends_at"
    " revision unproven",
)
declare(Address, "value type family slot")
declare(Port, "container first last host protocol name")

declare(Deployment, "id created others arn fewest most grace unshifted stage")
declare(
    Rollout,
    "seen deployment started announced protections was_held foreign ask_again_at refusal retired"
    " quiet_at recalled groups looked_at moved_at read_at failure service_deployment must_drain"
    " stopped notices successors",
)
declare(Protection, "expires at asked")
declare(Progress, "attributes warm_up in_use healthy most_healthy ready failing_since")
declare(Attributes, "delay slow_start")
declare(Notice, "finding at")

declare(Policy, "opted_in accept observe floor names names_invalid unreadable findings")

declare(Selector, "terms")
declare(HostName, "host port")
declare(Binding, "selector port match vpc eni alias endpoint hook")
declare(Term, "test key value")
