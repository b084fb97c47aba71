"""The JSON API. It checks the shape of a request and leaves every rule to the journal."""

import sqlite3
import time
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Blueprint, Response, abort, request
from msgspec import Meta, Struct

from monitor.errors import PlantwatchError
from monitor.status import Status
from monitor.store import journal, records
from monitor.web.overview import GROUPS, AssetList, describe_shelf, describe_status
from monitor.web.trend import describe_trend

Limit = Annotated[int, Meta(ge=1, le=2000)]
Id = Annotated[int, Meta(ge=1, le=journal.LARGEST_ID)]


class Fields(Struct, forbid_unknown_fields=True):
    pass


class AssetsQuery(Fields):
    search: str = ""
    group: str | None = None
    limit: Limit = 100
    selected: str | None = None


class TrendQuery(Fields):
    asset: str
    search: str = ""
    alarm: Id | None = None
    limit: Limit = 240
    signals: Annotated[int, Meta(ge=1, le=100)] = 6


class AlarmsQuery(Fields):
    asset: str | None = None
    active: bool = False
    unjudged: bool = False
    before: Id | None = None
    limit: Limit = 50


class Judgement(Fields):
    note: str = ""


class Missed(Fields):
    asset: str
    start: str
    end: str
    note: str = ""


class Shelving(Fields):
    asset: str
    duration: str
    reason: str


class Unshelving(Fields):
    asset: str


Shape = TypeVar("Shape", bound=Fields)
Database = Callable[[], sqlite3.Connection]


def reading_routes(status: Callable[[], Status], database: Database) -> Blueprint:
    routes = Blueprint("reading", __name__, url_prefix="/api")

    @routes.get("/status")
    def service() -> Response:
        return as_json(describe_status(status(), database(), time.time()))

    @routes.get("/assets")
    def assets() -> Response:
        query = _query(AssetsQuery)
        if query.group not in (None, *GROUPS):
            raise PlantwatchError(f"group: choose one of {', '.join(GROUPS)}")
        listed = AssetList(status(), database(), time.time())
        overview = listed.overview(search=query.search, group=query.group, limit=query.limit)
        return as_json(overview | {"selected": listed.find(query.selected) if query.selected else None})

    @routes.get("/trend")
    def trend() -> Response:
        query = _query(TrendQuery)
        asset = journal.find_asset(database(), query.asset)
        raised = query.alarm and journal.find_alarm(database(), query.alarm).first_record
        if raised is None:
            chunks = records.recent_records(database(), asset, query.limit)
        else:
            chunks = records.records_around(database(), asset, raised, query.limit)
        shown = describe_trend(chunks, search=query.search, signals=query.signals, raised=raised)
        return as_json({"trend": shown})

    @routes.get("/alarms")
    def alarms() -> Response:
        found = journal.list_alarms(database(), **msgspec.structs.asdict(_query(AlarmsQuery)))
        return as_json({"alarms": [journal.describe(alarm) for alarm in found]})

    return routes


def action_routes(database: Database) -> Blueprint:
    routes = Blueprint("actions", __name__, url_prefix="/api")

    @routes.post("/alarms/<int:alarm_id>/ack")
    def acknowledge(alarm_id: int) -> Response:
        _body(Fields)
        return as_json(journal.describe(journal.acknowledge(database(), alarm_id, now=time.time())))

    @routes.post("/alarms/<int:alarm_id>/confirm", defaults={"verdict": "confirmed"})
    @routes.post("/alarms/<int:alarm_id>/dismiss", defaults={"verdict": "dismissed"})
    def judge(alarm_id: int, verdict: journal.Verdict) -> Response:
        note = _body(Judgement).note
        return as_json(journal.describe(journal.judge(database(), alarm_id, verdict, note, now=time.time())))

    @routes.post("/missed")
    def missed() -> Response:
        body = _body(Missed)
        entry = journal.report_missed(
            database(), body.asset, body.start, body.end, body.note, now=time.time()
        )
        return as_json(journal.describe(entry))

    @routes.post("/shelve")
    def shelve() -> Response:
        body = _body(Shelving)
        shelf = journal.shelve(database(), body.asset, body.duration, body.reason, now=time.time())
        return as_json(describe_shelf(shelf))

    @routes.post("/unshelve")
    def unshelve() -> Response:
        asset = _body(Unshelving).asset
        journal.unshelve(database(), asset)
        return as_json({})

    return routes


def as_json(content: dict[str, Any], code: int = 200) -> Response:
    return Response(msgspec.json.encode(content) + b"\n", code, mimetype="application/json")


def _query(shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(request.args.to_dict(), shape, strict=False)
    except msgspec.ValidationError as error:
        raise PlantwatchError(f"query: {error}") from None


def _body(shape: type[Shape]) -> Shape:
    # No browser lets another website send this content type unasked.
    if request.mimetype != "application/json":
        abort(415, "send the header `Content-Type: application/json`, also with an empty body")
    try:
        return msgspec.json.decode(request.get_data() or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PlantwatchError(f"body: {error}") from None
