import subprocess
import sys

import pytest

from engine.cli import shortcut


@pytest.fixture(autouse=True)
def desktop(tmp_path, monkeypatch):
    monkeypatch.setattr(shortcut, "user_desktop_path", lambda: tmp_path / "Desktop")


@pytest.mark.skipif(sys.platform == "win32", reason="It runs a shell script")
def test_the_shortcut_starts_this_python_from_a_folder_with_an_awkward_name(tmp_path):
    python = tmp_path / "Zoë's $files" / "python"
    python.parent.mkdir()
    python.write_text('#!/bin/sh\necho "$@"\n')
    python.chmod(0o755)
    started = subprocess.run([shortcut.make_shortcut(str(python), "darwin")], capture_output=True, text=True)
    assert started.stdout == "-m engine.cli\n"


def test_a_windows_shortcut_keeps_a_percent_sign_and_an_accent():
    made = shortcut.make_shortcut(r"C:\Zoë 100%\python.exe", "win32")
    assert (made.name, made.read_text("utf-8").splitlines()[-1]) == (
        "Graftwise.cmd",
        r'@"C:\Zoë 100%%\python.exe" -m engine.cli || pause',
    )
