"""A desktop shortcut that starts the dashboard from this installation."""

import re
import shlex
from pathlib import Path

from platformdirs import user_desktop_path


def make_shortcut(python: str, platform: str) -> Path:
    """Write the shortcut for this `sys.platform`, replacing an earlier one."""
    if platform == "win32":
        # The code page lets a path hold any letter, and a doubled percent sign is a literal one.
        command = f'"{python.replace("%", "%%")}" -m engine.cli'
        name, text = "Graftwise.cmd", f"@chcp 65001 >nul\r\n@title Graftwise\r\n@{command} || pause\r\n"
    elif platform == "darwin":
        name, text = "Graftwise.command", f"#!/bin/sh\nexec {shlex.quote(python)} -m engine.cli\n"
    else:
        quoted = re.sub(r'["`$]', r"\\\\\g<0>", python).replace("%", "%%")
        entry = f'Type=Application\nName=Graftwise\nTerminal=true\nExec="{quoted}" -m engine.cli\n'
        name, text = "Graftwise.desktop", f"[Desktop Entry]\n{entry}"
    path = user_desktop_path() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    path.chmod(0o755)
    return path
