"""The paper's figures, as functions that take and return Matplotlib axes."""

from horsa.report.plot import heatmap, layer_groups, rsm, scatter

__all__ = ["heatmap", "layer_groups", "rsm", "scatter"]
