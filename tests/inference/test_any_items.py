"""The statistics need no text: only a table of items, and layers with descriptors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from horsa.data.variables import ItemTable
from horsa.inference.sample import every_item
from tests.inference.studies import make_inputs, partial_by_statsmodels, row_of, run, still_folds


@pytest.fixture
def images():
    """Six subjects, and a rating that follows the first two's agreement and the category."""
    inputs, rng = make_inputs(120, models=(("S", 6),)), np.random.default_rng(0)
    category = np.arange(120) % 7
    agreement = inputs.agreement.rename(columns={"sentence_id": "image_id"})
    rating = agreement["S1-S2"] + 3 * (category % 2) + rng.normal(size=120)
    table = pd.DataFrame({"image_id": agreement["image_id"], "kind": category, "rating": rating})
    return replace(
        inputs,
        items=ItemTable.describe("image", table, factors=["kind"]),
        take_sample=every_item,
        agreement=agreement,
        reference_folds=still_folds(inputs.pairs, 120),
    )


def test_they_get_no_linguistic_controls_or_guards(images):
    found = run(images, targets="rating", resamples=50)

    assert found.provenance.controls == {"rating": []}
    assert found.tables["findings"]["status"].tolist() == ["holds"]
    assert found.tables["correlations"]["r2_length"].isna().all()
    assert "take the items as independent" in found.provenance.rule


def test_a_factor_is_held_constant_as_categories(images):
    table = images.items.table

    row = row_of(run(images, targets="rating", controls="kind"), "S1-S2", "rating")

    expected = partial_by_statsmodels(
        images.agreement["S1-S2"], table["rating"], categorical=[table["kind"]]
    )
    assert (row["partial_rho"], row["partial_p"]) == pytest.approx(expected)


def test_only_layers_with_a_depth_get_an_anova(images):
    subjects = replace(images, layers=images.layers.assign(depth=np.nan))

    assert not run(images, targets="rating").tables["anova"].empty
    assert run(subjects, targets="rating").tables["anova"].empty
