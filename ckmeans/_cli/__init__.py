"""The ckmeans command. This module turns the arguments into an exit status, and every failure into one line."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from ckmeans._cli.arguments import UsageError, parse
from ckmeans._cli.terminal import say
lazy from ckmeans._cli.fit import run as run_fit
lazy from ckmeans._cli.predict import run as run_predict


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: None if args.quiet else say(f"warning: {message}")
            warnings.filterwarnings("ignore", "Glyph .* missing")  # from Matplotlib, if its font lacks a character
            (run_fit if args.command == "fit" else run_predict)(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_output()
        return 141  # 128 + SIGPIPE, as a shell reports it; Windows has no signal.SIGPIPE
    except OSError as error:
        _discard_output()
        say(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        return 1
    except (ValueError, ImportError, MemoryError) as error:
        say(str(error) or "out of memory")
        return 2 if isinstance(error, UsageError) else 1
    return 0


def script() -> int:
    """Runs the command as its own process. SIGTERM raises SystemExit, so that a half-written file is removed."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Arrow's own allocator reserves a gigabyte, which would count against a memory limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    return main()


def _discard_output() -> None:
    """Drops buffered output that cannot be written. Python would otherwise retry at exit and print an error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
