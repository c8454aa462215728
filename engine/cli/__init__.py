"""The `graftwise` command. Each subcommand imports its own heavy libraries, so that none waits for another's."""

from engine.cli.main import main

__all__ = ["main"]
