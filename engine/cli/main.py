"""The command line's arguments, and its promise: one document on standard output, or exit 2 and a message."""

import argparse
import gc
import io
import json
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError

from engine.cli import bedside, dashboard, describing, reading, running, sharing
from engine.errors import InputError
from engine.execution.spares import RARE_COLLECTION
from engine.recipe import plainly


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("graftwise", description="With no command, opens the dashboard.")
    root.add_argument("--port", type=int, help="the dashboard's port")
    root.add_argument("--shortcut", action="store_true", help="also put a shortcut on the desktop")
    root.set_defaults(command="open", study=None)
    commands = root.add_subparsers(dest="command")
    for group in (dashboard, reading, describing, running, sharing, bedside):
        group.register(commands)
    return root


def command() -> int:
    """The entry point of a process that runs one command and ends."""
    gc.set_threshold(RARE_COLLECTION)
    status = main()
    # Nothing is left that needs collecting, and a last pass over every library's objects takes a while.
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if args.command in (None, "open"):
            return dashboard.launch(args)
        document = args.execute(args)
    except (InputError, ValidationError) as error:
        print(plainly(error, keys=True), file=sys.stderr)
        return 2
    except OSError as error:
        print(f"{error.filename or 'The study'}: {error.strerror}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        # Its type and place only, since a library's message can quote a patient's values.
        traceback.print_tb(error.__traceback__)
        print(f"Graftwise met a fault ({type(error).__name__}).", file=sys.stderr)
        return 1
    # A reader such as `head` may stop early. Closing leaves nothing for Python to flush at exit.
    try:
        print(
            json.dumps(document, allow_nan=False) if args.json else args.as_text(document),
            flush=True,
        )
    except BrokenPipeError:
        with suppress(BrokenPipeError):
            sys.stdout.close()
    return 0
