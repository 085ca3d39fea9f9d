"""How a result shows itself in a notebook."""

from horsa.report.page.render import render
from horsa.result.run import RunRecord


def notebook_html(result: RunRecord) -> str:
    """Return the verdict and Table 1 as HTML without scripts, which notebooks would not run."""
    return render("notebook.html", result)
