"""Turns events into requests. It calls only the table and the queue, so no service can hold it up.

It sees every instance and task of the account, and most of those are nobody's target, so it drops
what it can at the cost of one read of the table.
"""

import json
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from tagbind.app import App
from tagbind.controllers import names
from tagbind.controllers.outbox import Outbox
from tagbind.core.model import group_key
from tagbind.core.model.requests import ReconcileRequest, RefreshRequest
from tagbind.key import Key
from tagbind.sources.events import Event, IfUnknown, RoutedEvent
from tagbind.store.store import NeedsUpgrade
from tagbind.workqueue.priority import Priority

_STAMP_EVERY = 60  # Seconds between notes that an event of one type has arrived.
# Lambda hands over each event as it comes, and a batch costs three calls whatever its size. So a
# worker that has had a full batch's worth within a second pauses, and lets the next batch fill.
_FULL_BATCH, _LINGER = 10, 0.25
_LONGEST_ID = 600  # In bytes. No ARN is as long, and a key must fit DynamoDB's 1,024.


@dataclass(frozen=True, slots=True)
class Arrival:
    type: str
    at: float
    routed: tuple[RoutedEvent, ...]


def member_events(account: str) -> str:
    """Stands for the type of all that a member forwards, in `Control.events`."""
    return f"Any event from account {account}"


class Router:
    def __init__(self, app: App) -> None:
        self._app = app
        self._recent: deque[float] = deque(maxlen=_FULL_BATCH)
        self._stamped: dict[str, float] = {}

    def parse(self, body: str, at: float) -> Arrival:
        """Raises if the body is not an event, or not of the shape that its type has."""
        raw = json.loads(body)
        moment = datetime.fromisoformat(raw["time"]).timestamp()
        account = raw.get("account", self._app.settings.account)
        event = Event(
            raw["source"], raw["detail-type"], moment, raw["resources"], raw["detail"], account
        )
        route = self._route_tags if event.source == "aws.tag" else self._app.sources.route
        routed = tuple(replace(each, request=replace(each.request, at=at)) for each in route(event))
        if any(len(each.request.key.id.encode()) > _LONGEST_ID for each in routed):
            raise ValueError("it names a resource that is longer than AWS allows")
        # `explain` needs to know whether a member forwards, and `status` whether the rules deliver.
        is_member = account in self._app.settings.members
        return Arrival(member_events(account) if is_member else event.type, at, routed)

    def route(self, arrivals: Sequence[Arrival]) -> None:
        routed = [*arrival.routed for arrival in arrivals]
        known = self._known({e.request.key for e in routed if e.if_unknown is not IfUnknown.READ})
        outbox = Outbox(self._app)
        strangers: dict[Key, list[RefreshRequest]] = defaultdict(list)
        for each in routed:
            request = each.request
            if each.controller and request.key in known:
                news = ReconcileRequest(request.key, request.at, note=request.note)
                outbox.ask(each.controller, request.key, news)
            elif request.key in known or each.if_unknown is IfUnknown.READ:
                outbox.refresh(request)
            elif each.if_unknown is IfUnknown.READ_ONCE:
                outbox.refresh(replace(request, sure=False))
            elif each.if_unknown is IfUnknown.ASK:
                strangers[request.key._replace(id="")].append(request)
        for kind, requests in strangers.items():
            outbox.task(names.STRANGERS, kind, requests, Priority.NORMAL)
            outbox.watch(kind, requests, time.time())
        outbox.send()
        self._stamp(arrivals)
        self._linger(len(arrivals))

    def _linger(self, events: int) -> None:
        now = time.time()
        self._recent.extend([now] * events)
        in_a_burst = len(self._recent) == _FULL_BATCH and self._recent[0] > now - 1
        if in_a_burst and events < _FULL_BATCH:
            time.sleep(_LINGER)

    def _known(self, keys: set[Key]) -> set[Key]:
        try:
            return self._app.store.known(sorted(keys))
        except NeedsUpgrade:
            return keys  # Any of them may be in the part of the table that is yet to be copied.

    def _route_tags(self, event: Event) -> Iterator[RoutedEvent]:
        keys = self._app.keys
        changed = event.detail["changed-tag-keys"]
        mentioned = {*changed, *(event.detail.get("tags") or ())}
        for arn in event.resources:
            if f":{self._app.settings.account}:targetgroup/" in arn and arn.startswith("arn:"):
                request, ours = RefreshRequest(group_key(arn)), keys.accept in mentioned
            elif key := self._app.sources.identify(arn):
                member = self._app.sources.of(key).member_id(key)
                request = RefreshRequest(key, member=member, forward=keys.drain in changed)
                ours = keys.select in mentioned or keys.drain in changed
            else:
                continue
            if request.key.account == event.account:
                yield RoutedEvent(request, IfUnknown.READ if ours else IfUnknown.DROP)

    def _stamp(self, arrivals: Sequence[Arrival]) -> None:
        """For `status`, which shows whether each rule is delivering."""
        for type, at in {arrival.type: arrival.at for arrival in arrivals}.items():
            if at >= self._stamped.get(type, 0) + _STAMP_EVERY:
                self._stamped[type] = at
                self._app.store.save_event(type, at)
