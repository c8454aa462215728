"""What the commands share in declaring and reading their options."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from engine.cli.terminal import Document

Commands = argparse._SubParsersAction


def add_command(
    commands: Commands,
    name: str,
    purpose: str,
    execute: Callable[[Namespace], Document],
    as_text: Callable[[Document], str],
) -> ArgumentParser:
    """A command that gives one document, printed as JSON or through `as_text`."""
    parser = commands.add_parser(name, help=purpose, description=purpose)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.set_defaults(execute=execute, as_text=as_text)
    return parser


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def names_in(option: str | None) -> list[str] | None:
    return None if option is None else [name.strip() for name in option.split(",") if name.strip()]
