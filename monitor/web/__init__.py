"""The operators' page, its JSON API, health checks and metrics."""

from monitor.web.server import WebServer

__all__ = ["WebServer"]
