"""The application: health, metrics, the page, and how errors are answered."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from flask import Flask, Response, abort, g, request, send_file
from werkzeug.exceptions import HTTPException

from monitor import metrics
from monitor.errors import PlantwatchError
from monitor.models import REPORT
from monitor.status import Status
from monitor.store.database import connect
from monitor.store.journal import NotFound
from monitor.web.access import protect
from monitor.web.api import action_routes, as_json, reading_routes

# A model folder may come from elsewhere, so its report runs no script and has no access to this origin.
REPORT_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def create_app(state: Path, status: Callable[[], Status], token: str | None) -> Flask:
    app = Flask(__name__)
    protect(app, token)
    database = _database_per_request(app, state)
    app.register_blueprint(reading_routes(status, database))
    app.register_blueprint(action_routes(database))
    _answer_errors(app)

    @app.get("/healthz")
    def health() -> Response:
        problem = status().problem
        return _plain(problem or "ok", 503 if problem else 200)

    @app.get("/readyz")
    def readiness() -> Response:
        now = status()
        if now.ready:
            return _plain("ready", 200)
        if not now.connected:
            return _plain("not connected to the broker", 503)
        return _plain(now.problem or "not subscribed yet", 503)

    @app.get("/metrics")
    def scrape() -> Response:
        return Response(metrics.render_metrics(status(), database()), content_type=metrics.CONTENT_TYPE)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/report")
    def report() -> Response:
        paths = {model.name: model.path.resolve() / str(model.version) / REPORT for model in status().models}
        path = paths.get(request.args.get("model", ""))
        if not (path and path.is_file()):
            abort(404, "no such model is running, or its version has no report")
        response = send_file(path)
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response

    return app


def _database_per_request(app: Flask, state: Path) -> Callable[[], sqlite3.Connection]:
    def database() -> sqlite3.Connection:
        if "connection" not in g:
            try:
                g.connection = connect(state)
            except PlantwatchError as error:
                abort(503, str(error))
        return g.connection

    @app.teardown_appcontext
    def close(_: BaseException | None) -> None:
        if "connection" in g:
            g.connection.close()

    return database


def _answer_errors(app: Flask) -> None:
    @app.errorhandler(PlantwatchError)
    def mistake(error: PlantwatchError) -> Response:
        return as_json({"error": str(error)}, 404 if isinstance(error, NotFound) else 400)

    @app.errorhandler(sqlite3.OperationalError)
    def unavailable(error: sqlite3.OperationalError) -> Response:
        return as_json({"error": f"the database cannot be used: {error}"}, 503)

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> Response:
        return as_json({"error": error.description}, error.code or 500)


def _plain(text: str, code: int) -> Response:
    return Response(text + "\n", code, mimetype="text/plain")
