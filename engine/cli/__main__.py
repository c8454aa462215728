from engine.cli import command

raise SystemExit(command())
