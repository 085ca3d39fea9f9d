"""Set up .venv, and then run the demo or the checks. Needs only Python 3.11 or newer.

python3 scripts/dev.py demo [--out DIR]   install horsa, and run `horsa demo`
python3 scripts/dev.py test [PYTEST...]   also install the tools; run ruff, mypy and quick tests
python3 scripts/dev.py test --all         the same with every test
python3 scripts/dev.py setup              only install horsa
python3 scripts/dev.py wheel              check that a wheel and a git URL install and run
python3 scripts/dev.py newest [...]       `test` with the newest versions; renews constraints.txt
python3 scripts/dev.py lowest [...]       `test` with the lowest versions that horsa allows
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
CONSTRAINTS = ROOT / "constraints.txt"
OLDEST_PYTHON = (3, 11)

# PyTorch's version is kept out of the constraints, which would replace a build of the user's own.
TORCH = "torch==2.13.0"
UNCONSTRAINED = r"(horsa|pip|en.core.web.sm|torch|triton|nvidia-.*|cuda-.*)=="

# PyPI's PyTorch for Linux brings several gigabytes of CUDA libraries; its makers' index has a
# build without them.
CPU_TORCH = (f"{TORCH}+cpu", "--index-url", "https://download.pytorch.org/whl/cpu")


def program(name: str, environment: Path = VENV) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def call(*command: object, cwd: Path = ROOT, needed: bool = True) -> bool:
    status = subprocess.run([str(part) for part in command], cwd=cwd, check=False).returncode
    if status and needed:
        sys.exit(status)
    return status == 0


def pip(environment: Path, *arguments: object, needed: bool = True) -> bool:
    python = program("python", environment)
    return call(python, "-m", "pip", "install", "--quiet", *arguments, needed=needed)


def has_package(environment: Path, name: str) -> bool:
    check = f"import importlib.util as u, sys; sys.exit(not u.find_spec({name!r}))"
    return call(program("python", environment), "-c", check, needed=False)


def has_nvidia_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return b"GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout


def make_environment(environment: Path) -> None:
    if not shutil.which(program("pip", environment)):
        venv.create(environment, with_pip=True, symlinks=os.name != "nt")
    if has_package(environment, "torch"):
        return
    if platform.system() != "Linux" or has_nvidia_gpu():
        pip(environment, TORCH)
    elif not pip(environment, "--no-deps", "--retries", "1", *CPU_TORCH, needed=False):
        sys.exit(
            "Could not get PyTorch's CPU build. Install the build that you want with "
            f"`{program('pip', environment)} install torch`, and run this again."
        )


def set_up(extras: str = "") -> None:
    """Install horsa into .venv, unless this very list of dependencies is there already."""
    listed = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    wanted = hashlib.sha256(listed + bytes(ROOT)).hexdigest()
    stamp = VENV / f"horsa{extras}.installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {VENV}; this takes a few minutes, once.", flush=True)
        make_environment(VENV)
        pip(VENV, "--constraint", CONSTRAINTS.name, "--editable", f".{extras}")
        stamp.write_text(wanted)
    install_parser(VENV)


def install_parser(environment: Path) -> None:
    if not has_package(environment, "en_core_web_sm"):
        call(program("python", environment), ROOT / "scripts" / "install_parser.py", needed=False)


def demo(arguments: list[str]) -> None:
    set_up()
    call(program("horsa"), "demo", *arguments, cwd=Path.cwd())


def test(arguments: list[str]) -> None:
    set_up("[dev]")
    lint(VENV)
    run_tests(VENV, arguments)


def lint(environment: Path) -> None:
    for tool, *options in (
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["lint-imports"],
        ["mypy"],
    ):
        call(program(tool, environment), *options)


def run_tests(environment: Path, arguments: list[str]) -> None:
    rest = [argument for argument in arguments if argument != "--all"]
    chosen = () if "--all" in arguments else ("-m", "not slow")
    # A file's tests share their fixtures, so each file stays on one worker.
    call(program("pytest", environment), "-q", "-n", "auto", "--dist", "loadfile", *chosen, *rest)


@contextmanager
def fresh_environment(*requirements: str) -> Iterator[Path]:
    """Install horsa and its tools without the constraints, and leave .venv as it is."""
    with tempfile.TemporaryDirectory() as name:
        environment = Path(name)
        print(f"Installing into {environment}; this takes a few minutes.", flush=True)
        make_environment(environment)
        pip(environment, "--editable", ".[dev]", *requirements)
        install_parser(environment)
        yield environment


def newest(arguments: list[str]) -> None:
    """The constraints change only if all the checks pass."""
    if sys.version_info[:2] != OLDEST_PYTHON:
        sys.exit("Run this with Python 3.11: a newer one gets versions that 3.11 cannot install.")
    with fresh_environment() as environment:
        lint(environment)
        run_tests(environment, arguments)
        listing = [program("python", environment), "-m", "pip", "list", "--format=freeze"]
        installed = subprocess.check_output(listing, text=True).split()
    pins = [pin.partition("+")[0] for pin in installed if not re.match(UNCONSTRAINED, pin)]
    header = (
        "# The versions that the tests passed with. `python3 scripts/dev.py newest` renews them."
    )
    CONSTRAINTS.write_text("\n".join([header, *pins, ""]), newline="\n")
    print(f"Renewed {CONSTRAINTS.name}.")


def lowest(arguments: list[str]) -> None:
    """PyTorch stays at its usual version, since `make_environment` chooses its build."""
    import tomllib  # new in Python 3.11

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    ranges = [*project["dependencies"], *extras["cluster"], *extras["rsatoolbox"]]
    pins = [one.replace(">=", "==") for one in ranges if not one.startswith("torch>=")]
    with fresh_environment(*pins) as environment:
        # Old libraries call what their own, newest, dependencies have since deprecated.
        run_tests(environment, ["-W", "ignore::DeprecationWarning", *arguments])


def wheel(arguments: list[str]) -> None:
    """Install as users do, outside the checkout. The git URL gives the last commit."""
    set_up()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call(program("pip"), "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
        sources = {"wheel": next(folder.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
        for kind in arguments or sources:
            environment = folder / kind
            make_environment(environment)
            pip(environment, "--constraint", CONSTRAINTS.name, sources[kind])
            os.environ["HORSA_CACHE"] = str(environment / "cache")
            out = environment / "out"
            words, model = out / "garden-paths" / "study.toml", "G=distilbert/distilgpt2"
            sentences, arrays = ROOT / "src/horsa/corpus/data/garden-paths.csv", folder / "x.npy"
            code = "import sys, numpy; numpy.save(sys.argv[1], numpy.random.rand(5, 48, 9))"
            call(program("python", environment), "-c", code, arrays)
            for command in (
                ["demo", "--out", out],
                ["report", out],
                ["run", out / "study.toml", "--out", f"{out}-run"],
                ["score", sentences, "--model", model, "--out", f"{out}.csv"],
                ["contrast", words, "--out", f"{out}-contrast"],
                [
                    "evaluate",
                    sentences,
                    "--subjects",
                    arrays,
                    "--model",
                    model,
                    "--out",
                    f"{out}-4",
                ],
            ):
                call(program("horsa", environment), *command, "--quiet", cwd=folder)
            print(f"Installed from {sources[kind]}, every command runs.", flush=True)


COMMANDS = {
    "demo": demo,
    "test": test,
    "setup": lambda arguments: set_up(),
    "wheel": wheel,
    "newest": newest,
    "lowest": lowest,
}

if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"horsa needs Python 3.11 or newer, but this is {platform.python_version()}.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv[1]](sys.argv[2:])
