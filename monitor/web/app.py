"""The application: health, metrics, the page, and how errors are answered."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from flask import Flask, Response

from monitor import metrics
from monitor.status import Status
from monitor.store.database import connect
from monitor.web.access import protect


def create_app(state: Path, status: Callable[[], Status], token: str | None) -> Flask:
    app = Flask(__name__)
    protect(app, token)

    @app.get("/healthz")
    def health() -> Response:
        problem = status().problem
        return _plain(problem or "ok", 503 if problem else 200)

    @app.get("/readyz")
    def readiness() -> Response:
        now = status()
        if now.ready:
            return _plain("ready", 200)
        return _plain("not subscribed yet" if now.connected else "not connected to the broker", 503)

    @app.get("/metrics")
    def scrape() -> Response:
        with closing(connect(state)) as connection:
            return Response(metrics.render_metrics(status(), connection), content_type=metrics.CONTENT_TYPE)

    return app


def _plain(text: str, code: int) -> Response:
    return Response(text + "\n", code, mimetype="text/plain")
