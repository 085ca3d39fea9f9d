"""Fetch the charting library that report.html carries, from its makers' npm packages.

Run `python scripts/vendor_charts.py`; it needs `npm`. To upgrade, change a version below and its
checksum (`npm view NAME@VERSION dist.integrity`), then run the tests in tests/report.
"""

import base64
import hashlib
import re
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

VENDOR = Path(__file__).parents[1] / "src" / "horsa" / "report" / "assets" / "vendor"


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    script: str
    licence: str
    sha512: str


PACKAGES = (
    Package(
        "chart.js",
        "4.6.3",
        "dist/chart.umd.min.js",
        "LICENSE.md",
        "KbF9XJ3USE/eqhh5yNJh5fNIu/yDtVabYaNk2SueG86wpmN4XPAp+EAiOsTMQWdvnhUEDfvqd3RJuM37cWEKXg==",
    ),
    Package(
        "chartjs-chart-matrix",
        "3.1.0",
        "dist/chartjs-chart-matrix.min.js",
        "LICENSE",
        "pdo8DnhFXOisjbLDgfkzZH1w0xmjGqiaAMgkQSHCEMzxQENsXTgkXImIyweDiO7SqlE5PuzjhklyBCiorQhRmw==",
    ),
)


def fetch(package: Package, folder: Path) -> tuple[str, str]:
    """Return a package's script and its licence."""
    command = ["npm", "pack", "--silent", "--ignore-scripts", f"{package.name}@{package.version}"]
    subprocess.run(command, cwd=folder, check=True)
    archive = folder / f"{package.name}-{package.version}.tgz"
    if base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() != package.sha512:
        raise SystemExit(f"{archive.name} does not have the checksum in {__file__}.")
    with tarfile.open(archive) as files:
        script, licence = (
            files.extractfile(f"package/{name}").read().decode()
            for name in (package.script, package.licence)
        )
    # A browser's developer tools would ask for the source map, which the page does not carry.
    return re.sub(r"(?m)^//# sourceMappingURL=.*\n?", "", script), licence


def main() -> None:
    licences = []
    with tempfile.TemporaryDirectory() as folder:
        for package in PACKAGES:
            script, licence = fetch(package, Path(folder))
            (VENDOR / Path(package.script).name).write_bytes(script.encode())
            licences.append(f"{package.name} {package.version}\n\n{licence.strip()}\n")
    (VENDOR / "LICENSES.txt").write_bytes("\n\n".join(licences).encode())


if __name__ == "__main__":
    main()
