"""Comparisons of format 1, brought up to today's form. Every stored value is kept."""

from typing import Any

from horsa.inference.synthesis import COLUMNS, typed
from horsa.result.comparison.manifest import FORMAT_VERSION
from horsa.result.tables import Tables

OLD_FORMAT = 1


def stored_tables(version: int) -> list[str]:
    return [name for name in COLUMNS if (version, name) != (OLD_FORMAT, "baselines")]


def upgrade_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that format 1 lacks. Damage is passed over, for the check to name."""
    corpora = manifest.get("corpora")
    for member in corpora.values() if isinstance(corpora, dict) else ():
        if isinstance(member, dict):
            member |= {"settings": {}, "study": None}
    length = "" if manifest.get("length_is_controlled") else ", although length was not controlled"
    outdated = (
        f"horsa {manifest['horsa_version']} computed this comparison. It took the corpora as "
        f"independent, and marked no link as provisional{length}. `horsa compare` on its results "
        "gives today's numbers."
    )
    return manifest | {"format_version": FORMAT_VERSION, "untrainable": [], "outdated": outdated}


def upgrade_tables(stored: Tables) -> Tables:
    """Add the later columns, which are missing values, and the later table, which has no rows."""
    return {name: typed(name, stored.get(name, ())) for name in COLUMNS}
