"""The bare command and `open`, which launch the dashboard."""

import sys
from argparse import Namespace
from pathlib import Path

import engine
from engine.cli.options import Commands
from engine.cli.shortcut import make_shortcut
from engine.studies.library import copy_in


def register(commands: Commands) -> None:
    purpose = "Open the dashboard, with a copy of a study folder among its studies."
    parser = commands.add_parser("open", help=purpose, description=purpose)
    parser.add_argument("study", type=Path, metavar="DIR")


def launch(args: Namespace) -> int:
    from streamlit.web.cli import main as streamlit

    if args.shortcut:
        print(f"From now on, start Graftwise with {make_shortcut(sys.executable, sys.platform)}")
    if args.study:
        copy_in(args.study)
    root = Path(engine.__file__).parent.parent
    installed = root / "graftwise_dashboard" / "app.py"
    port = [f"--server.port={args.port}"] if args.port else []
    return int(streamlit(["run", str(installed if installed.exists() else root / "app.py"), *port]))
