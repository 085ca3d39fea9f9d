"""The small sample of real reading data that `horsa demo` runs on."""

from pathlib import Path

CREDIT = (
    "A sample of OneStop Eye Movements (Berzak, Malmaud, Shubi, Meiri, Lion and Levy, 2025), from "
    "its makers' package scanpath-studio 0.44.0. Data CC BY 4.0; text CC BY-SA 4.0."
)


def demo_path() -> Path:
    """Return the embedded file: 2 readers, and 12 paragraphs of Guardian articles."""
    return Path(__file__).with_name("data") / "onestop-sample.csv"
