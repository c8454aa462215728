"""The `graftwise` command. Each subcommand imports its own heavy libraries, so that none waits for another's."""

from engine.cli.main import command, main

__all__ = ["command", "main"]
