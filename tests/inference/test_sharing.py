"""Work that is shared must give what each part would get alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import rankdata

from horsa.inference.correlation import estimate
from horsa.inference.design import Control, unit_ranks
from horsa.inference.options import AnalysisOptions
from horsa.inference.resampling import Resampling
from horsa.inference.sign_flips import max_test, max_tests
from horsa.inference.targets import make_targets
from tests.inference.studies import TARGET, make_inputs

RESAMPLING = Resampling(count=30, seed=1)


@pytest.mark.parametrize("shape", [(1,), (0, 4), (50,), (2, 3, 70)])
@pytest.mark.parametrize("levels", [3, 10**9])
def test_unit_ranks_equal_scipys(shape, levels):
    values = np.random.default_rng(levels).integers(levels, size=shape).astype(float)
    values.flat[60:61] = np.nan
    expected = (rankdata(values, axis=-1) - 0.5) / shape[-1] - 0.5
    np.testing.assert_array_equal(unit_ranks(values), expected)


@pytest.fixture(scope="module")
def study():
    inputs = make_inputs(120, effect=0.5)
    targets = make_targets(inputs.sample, [TARGET, "n_words"], AnalysisOptions())
    # Two values leave most of a spline's columns dependent.
    binary = Control("odd", np.arange(120.0) % 2)
    first = targets[0]
    targets += [replace(first, controls=()), replace(first, controls=(*first.controls, binary))]
    return inputs.family(), [*targets, replace(first, name="twice", values=2 * first.values)]


def test_families_get_the_tests_that_each_would_alone(study):
    predictors, targets = study
    rho, families = estimate(predictors, targets).rho, [slice(0, 2), slice(2, None)]
    tests = max_tests(predictors, families, targets, rho, RESAMPLING)
    for family, test in zip(families, tests, strict=True):
        for column, target in enumerate(targets):
            alone = max_test(predictors[family], [target], rho[family, [column]], RESAMPLING)
            np.testing.assert_allclose(test.maxima[[column]], alone.maxima, rtol=0, atol=1e-9)
            np.testing.assert_array_equal(test.p[:, [column]], alone.p)
            ends = np.array(test.interval(0.1))[..., [column]]
            np.testing.assert_allclose(ends, alone.interval(0.1), rtol=0, atol=1e-9)
