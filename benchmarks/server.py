"""The dashboard on loopback, for the benchmarks that use it."""

import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_OFFLINE = Path(__file__).parents[1] / "tests" / "browser" / "offline"


@contextmanager
def serving(home: Path) -> Iterator[str]:
    """Gives the server's link, with its secret."""
    token = secrets.token_hex()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    offline = {"PYTHONPATH": str(_OFFLINE), "OUTBOUND_LOG": str(home / "outbound.txt")}
    environment = os.environ | offline | {"STREAMLIT_SERVER_HEADLESS": "true", "GRAFTWISE_TOKEN": token}
    command, url = [sys.executable, "-m", "engine.cli", f"--port={port}"], f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{url}/_stcore/health"):
                    break
                time.sleep(0.02)
            yield f"{url}/?token={token}"
        finally:
            server.kill()
