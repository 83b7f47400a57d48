"""ECS tasks as members. Events come out of order and reads lag, but a version only grows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tagbind.aws.clients import Clients
from tagbind.aws.errors import ReadError, unless_gone
from tagbind.aws.shapes import chunks
from tagbind.core.model import Life, Member, Note
from tagbind.sources.ecs.containers import Containers, task_id
from tagbind.sources.source import LAG

if TYPE_CHECKING:
    from types_boto3_ecs.type_defs import TaskTypeDef

STARTING, RUNNING, STOPPING, STOPPED = "starting", "running", "told to stop", "stopped"
KIND = "task"
PER_CALL = 100
DEPLOYMENT_PREFIX = "ecs-svc/"  # How the `startedBy` of a service's task begins.
_OF_A_SERVICE = "service:"
_REMEMBERED = 120  # Seconds for which a task's note is kept, unless the task is still stopping.


def service_of(task: Mapping[str, Any]) -> str:
    """The name of the task's service, if it has one."""
    group: str = task.get("group", "")
    return group.removeprefix(_OF_A_SERVICE) if group.startswith(_OF_A_SERVICE) else ""


def stage(task: Mapping[str, Any]) -> str:
    """For a described task or an event's detail alike."""
    last, desired = task.get("lastStatus"), task.get("desiredStatus")
    if last in ("PROVISIONING", "PENDING", "ACTIVATING"):
        return STOPPED if desired == "STOPPED" else STARTING
    if last == "RUNNING" and desired == "RUNNING":
        return RUNNING
    states = {container.get("lastStatus") for container in task.get("containers", [])}
    alive = last in ("RUNNING", "DEACTIVATING", "STOPPING") and states != {"STOPPED"}
    return STOPPING if alive else STOPPED


def describe(clients: Clients, cluster: str, ids: Sequence[str]) -> dict[str, TaskTypeDef]:
    found: dict[str, TaskTypeDef] = {}
    for batch in chunks(ids, PER_CALL):
        with unless_gone():
            reply = clients.ecs.describe_tasks(cluster=cluster, tasks=batch, include=["TAGS"])
            only_missing(reply.get("failures", []))
            found |= {task_id(task): task for task in reply["tasks"]}
    return found


def only_missing(failures: Sequence[Mapping[str, Any]]) -> None:
    """ECS reports failures inside a successful reply, and only one of them means "gone"."""
    for failure in failures:
        if failure.get("reason") != "MISSING":
            raise ReadError(f"ECS could not describe {failure.get('arn')}: {failure.get('reason')}")


@dataclass(frozen=True, slots=True)
class Sighting:
    """One read of some tasks of a cluster."""

    cluster: str
    tasks: Mapping[str, TaskTypeDef]
    listed: Collection[str]
    now: float

    def members(
        self, containers: Containers, last: Mapping[str, Member], notes: Mapping[str, Note]
    ) -> tuple[list[Member], dict[str, Note]]:
        """The running and stopping tasks, and the notes still worth keeping."""
        stages, kept = {}, {}
        for id in sorted({*self.tasks, *last, *notes}):
            stages[id], note = self._stage(id, last.get(id), notes.get(id))
            if note:
                kept[id] = note
        alive = [id for id, at in stages.items() if at in (RUNNING, STOPPING)]
        described = [self.tasks[id] for id in alive if id in self.tasks]
        placed = {**last, **{m.id: m for m in containers.place(self.cluster, described, last)}}
        return [
            placed[id]
            if stages[id] == RUNNING
            else replace(placed[id], life=Life.LEAVING, state=STOPPING)
            for id in alive
            if id in placed
        ], kept

    def _stage(self, id: str, last: Member | None, note: Note | None) -> tuple[str, Note | None]:
        task, now = self.tasks.get(id), self.now
        if task:
            seen = RUNNING if last and stage(task) == STARTING else stage(task)
        elif last and (id in self.listed or now < last.since + LAG):
            seen = RUNNING
        else:
            seen = STOPPED
        version = task.get("version", 0) if task else 0
        if note and note.version > version:
            # An event, or an earlier read, knew more than this read does.
            if note.fact in (STOPPING, STOPPED) and seen != STOPPED:
                return note.fact, note
            return seen, note if now < note.at + _REMEMBERED else None
        if seen not in (STOPPING, STOPPED) or not task:
            return seen, None
        if note and (note.fact, note.version) == (seen, version):
            return seen, note if seen == STOPPING or now < note.at + _REMEMBERED else None
        return seen, Note(now, seen, version) if last or note or id in self.listed else None


def is_awaited(members: Collection[Member], notes: Mapping[str, Note], now: float) -> bool:
    """Whether an event said that a task is running, and no read has shown it yet."""
    ids = {member.id for member in members}
    return any(n.fact == RUNNING and id not in ids and now < n.at + LAG for id, n in notes.items())
