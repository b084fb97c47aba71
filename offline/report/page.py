"""One self-contained HTML page."""

from jinja2 import Environment, PackageLoader

from monitor.settings import TrainSettings
from offline.history import History
from offline.trained import Trained


def render_report(trained: Trained, history: History, settings: TrainSettings) -> str:
    templates = Environment(loader=PackageLoader("offline.report", "."), autoescape=True)
    return templates.get_template("report.html").render(lines=[*trained.summary, *trained.findings])
