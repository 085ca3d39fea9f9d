"""The `horsa` command: 0 for success, 2 for a mistake in its input, 130 when interrupted."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import Literal

from rich.console import Console

from horsa.errors import InputError, wording


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        _collect_garbage_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a legacy code page has no ρ
    try:
        return _dispatch(argv)
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from the last finished step.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `horsa inspect --json | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _collect_garbage_rarely() -> None:
    """Searching the libraries' many lasting objects for cycles takes a fifth of a short run."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _dispatch(argv: Sequence[str] | None) -> int:
    # Imported here, so that Ctrl-C while they load is met like any other.
    from horsa.cli.arguments import make_parser

    arguments = make_parser().parse_args(argv)

    from horsa.cli import commands
    from horsa.cli.terminal import say, showing_notices

    # rich keeps bold type under NO_COLOR; people who set it expect no escapes at all.
    colors: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    out, err = (Console(stderr=is_err, color_system=colors) for is_err in (False, True))
    if arguments.quiet:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    as_written = wording.set(str)
    try:
        with showing_notices(err, quiet=arguments.quiet):
            getattr(commands, arguments.command)(arguments, out, err)
    except InputError as error:
        say(err, "error", error, "bold red")
        return 2
    except MemoryError:
        remedy = "Use fewer --layers, --pairs or --threads, or --sample K."
        say(err, "error", f"The machine ran out of memory. {remedy}", "bold red")
        return 2
    finally:
        wording.reset(as_written)
    return 0
