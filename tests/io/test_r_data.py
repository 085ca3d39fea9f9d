"""Files that R itself has written."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from horsa.io.tables import read_table

# bit64 stores an integer in the bits of a double, and NA as the lowest integer.
SCRIPT = """
bytes <- writeBin(c(1L, 2097152L, -5L, -1L, 0L, NA), raw(), endian = "little")
x <- data.frame(word = c("a", "b", "c"))
x$big <- structure(readBin(bytes, "double", 3, endian = "little"), class = "integer64")
x$z <- scale(c(1, 2, 3))
x$m <- cbind(low = 1:3, high = 4:6)
saveRDS(x, "x.rds")
helper <- function(y) y + 1
fit <- lm(z ~ 1, x)
save(helper, x, fit, file = "x.RData")
"""


@pytest.mark.parametrize("name", ["x.rds", "x.RData"])
@pytest.mark.slow
def test_columns_of_every_kind_beside_functions_and_models(tmp_path, name):
    if shutil.which("Rscript") is None:
        stop = pytest.fail if os.environ.get("HORSA_REQUIRE_ALL") else pytest.skip
        stop("no Rscript on PATH")
    subprocess.run(["Rscript", "-"], input=SCRIPT, text=True, cwd=tmp_path, check=True)

    table = read_table(tmp_path / name)

    assert table.text("big").tolist() == [str(2**53 + 1), "-5", ""]
    np.testing.assert_array_equal(table.numbers("big")[1:], [-5, np.nan])
    assert table.numbers("z").tolist() == [-1, 0, 1]
    assert table.numbers("m.2").tolist() == [4, 5, 6]
