import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from horsa.errors import InputError
from horsa.report import plot
from tests.report.records import shaped


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_heatmap_has_each_pairs_rho_in_its_two_cells(ax):
    record = shaped("full")
    assert plot.heatmap(record, "first_pass", ax=ax) is ax
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert names == list(record.layers["name"])
    cells = ax.collections[0].get_array()
    for pair in record.pairs.itertuples():
        expected = spearmanr(record.agreement[pair.pair], record.sentences["first_pass"]).statistic
        a, b = names.index(pair.name_a), names.index(pair.name_b)
        assert cells[a, b] == cells[b, a] == pytest.approx(expected)
    assert cells.mask.diagonal().all()
    assert "negative: lower agreement, longer reading" in ax.get_title()


def test_raw_and_controlled_share_a_scale_centred_on_zero():
    record = shaped("full")
    raw, controlled = (
        plot.heatmap(record, controlled=form, ax=Figure().add_subplot()).collections[0]
        for form in (False, True)
    )
    low, high = raw.get_clim()
    assert controlled.get_clim() == (low, high) == (-high, high)
    assert high >= np.abs(raw.get_array()).max()
    partial = record.correlations.set_index(["predictor", "target"])["partial_rho"]
    assert controlled.get_array()[0, 1] == partial["E1-E2", "total_fixation"]


def test_one_models_layers_can_be_drawn_alone(ax):
    plot.heatmap(shaped("full"), model="E", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["E1", "E2", "E3"]


def test_pairs_that_were_not_computed_are_blank(ax):
    plot.heatmap(shaped("some pairs"), ax=ax)
    assert ax.collections[0].get_array().count() == 2 * 3


def test_the_rsm_is_the_stored_one(ax):
    record = shaped("full")
    mesh = plot.rsm(record, ax=ax).collections[0]
    np.testing.assert_array_equal(mesh.get_array(), record.rsm)
    assert mesh.get_clim() == (-1, 1)


def test_the_scatter_plot_leaves_out_excluded_sentences(ax):
    record = shaped("excluded")
    points = plot.scatter(record, ax=ax).collections[0].get_offsets()
    expected = np.c_[record.agreement["B1-B2"], record.sentences["total_fixation"]]
    np.testing.assert_array_equal(points, np.delete(expected, [0, 7], axis=0))


def test_layer_groups_show_the_stored_means(ax):
    record = shaped("full")
    plot.layer_groups(record, "yngve", model="B", ax=ax)
    groups = record.anova_groups.query("model == 'B' and target == 'yngve'")
    for drawn, column in zip(ax.containers, ("mean", "partial_mean"), strict=True):
        assert list(drawn.lines[0].get_ydata()) == list(groups[column])
    assert sum(ax.get_ylim()) == 0


@pytest.mark.parametrize("draw", [plot.heatmap, plot.rsm, plot.scatter])
def test_dollar_signs_are_not_mathematics(draw, ax):
    draw(shaped("hostile"), ax=ax)
    ax.figure.draw_without_rendering()  # these labels would be syntax errors in mathtext
    labels = [ax.get_xlabel(), *(label.get_text() for label in ax.get_xticklabels())]
    assert any("$\\frac{<i>$[b]" in label for label in labels)


@pytest.mark.parametrize(
    ("draw", "shape", "options", "message"),
    [
        (plot.heatmap, "full", {"target": "gaze"}, "no target 'gaze'.*'total_fixation'"),
        (plot.heatmap, "full", {"model": "X"}, "no model 'X'.*'E', 'B'"),
        (plot.scatter, "full", {"pair": "B2-B1"}, "no pair 'B2-B1'.*'E1-E2'"),
        (plot.layer_groups, "full", {"model": "X"}, "no model with layer groups 'X'"),
        (plot.heatmap, "no pair", {}, "no pair of layers"),
        (plot.scatter, "nothing", {}, "no pair of layers"),
        (plot.layer_groups, "one pair", {}, "no layer groups"),
    ],
)
def test_what_cannot_be_drawn_is_explained(draw, shape, options, message):
    with pytest.raises(InputError, match=message):
        draw(shaped(shape), **options)


def test_without_axes_it_makes_a_pyplot_figure():
    import matplotlib.pyplot as plt

    figure = plot.heatmap(shaped("full")).figure
    assert plt.gcf() is figure
    plt.close(figure)


@pytest.mark.slow
def test_importing_the_report_does_not_import_matplotlib():
    modules = "horsa.report.plot, horsa.report.run, horsa.report.comparison"
    code = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
