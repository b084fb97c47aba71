"""What all plots share. Users' names never enter a plot: the page sets them beside it, as text."""

import base64
import io
import re

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, FAINT, GRID = "#33414e", "#66727e", "#e3e7eb"
FAULT_COLOUR, ALARM_COLOUR, BAND_COLOUR = "#f6d9a0", "#c62828", "#cfe0ee"

style = matplotlib.rc_context(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "plantwatch",  # The same model gives the same page.
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans"],
        "font.size": 8.5,
        "text.usetex": False,
        "axes.edgecolor": GRID,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titley": 1.0,
        "axes.formatter.useoffset": False,
        "xtick.color": FAINT,
        "ytick.color": FAINT,
        "lines.linewidth": 1.2,
    }
)


def canvas(width: float, height: float, *, left: float, bottom: float) -> Axes:
    """Sizes are in inches. Fixed margins line strips up, and are much quicker than a layout engine."""
    box = left / width, bottom / height, (width - left - 0.15) / width, (height - bottom - 0.08) / height
    axes = Figure(figsize=(width, height)).add_axes(box)
    axes.locator_params(nbins=4)
    axes.xaxis.set_label_coords(0.5, -0.17)
    axes.yaxis.set_label_coords(-0.17, 0.5)
    return axes


def as_image(axes: Axes) -> str:
    """The plot as a data address."""
    out = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(out, format="svg", transparent=True, metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    # Coordinates come with six decimals, which would be half of the page's size.
    svg = re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d)\d+|\n", r"\1", path[0]), out.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
