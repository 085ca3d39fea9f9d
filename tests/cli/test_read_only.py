"""As in a cluster's container, where neither the package's folder nor HOME can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import horsa
from tests.studies import word_table


@pytest.mark.slow
def test_a_command_runs_where_compiled_code_cannot_be_kept(tmp_path):
    # Files stand where the folders would be made, which stops the superuser too.
    package = tmp_path / "site" / "horsa"
    shutil.copytree(Path(horsa.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    word_table().to_csv(tmp_path / "words.csv", index=False)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_", "HORSA_"))}
    env = kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(package.parent)}

    done = subprocess.run(
        [sys.executable, "-m", "horsa", "inspect", "words.csv"],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert "total_fixation" in done.stdout
