"""Loaded by each test server and its workers: records and blocks every attempt to leave this machine."""

import os
import sys
from pathlib import Path

LOCAL = (None, "127.0.0.1", "::1", "localhost")


def note(attempt):
    with Path(os.environ["OUTBOUND_LOG"]).open("a") as log:
        print(attempt, file=log)


def watch(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = args[1][0] if isinstance(args[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = args[0].decode() if isinstance(args[0], bytes) else args[0]
    else:
        return
    if host not in LOCAL:
        note(f"{event} {host}")
        raise PermissionError("Tests stay on this machine")


sys.addaudithook(watch)
if "engine.execution.worker" not in sys.orig_argv:
    from streamlit import net_util

    net_util.get_external_ip = net_util.get_internal_ip = lambda: note("Streamlit's address look-up")
