#!/usr/bin/env bash
# Checks an installed Graftwise from outside the checkout. The argument is its environment's bin folder.
set -euo pipefail
bin="$(cd "$1" && pwd)"
scratch="$(mktemp -d)"
cd "$scratch"
export GRAFTWISE_HOME="$scratch/home" STREAMLIT_SERVER_HEADLESS=true

"$bin/python" - <<'PYTHON'
import sys
from pathlib import Path

import engine
from engine.demos import DEMOS
from engine.report.documents.pack import make_pack
from engine.studies.evidence import evidence_of

assert Path(engine.__file__).is_relative_to(sys.prefix), engine.__file__
study = DEMOS["kidney-paper"].create()
run = study.prepare(study.recipe.changed(methods=["logistic"]))
run.start()
assert run.wait().state == "finished" and not run.failures()
assert make_pack(evidence_of(run)).html
PYTHON

"$bin/python" - <<'PYTHON'
import asyncio
import socket
import subprocess
import sys
from pathlib import Path

from streamlit.proto.BackMsg_pb2 import BackMsg
from websockets.asyncio.client import connect

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]


async def first_screen(secret):
    async for stream in connect(f"ws://127.0.0.1:{port}/_stcore/stream?{secret}", proxy=None):
        request = BackMsg()
        request.rerun_script.query_string = ""
        await stream.send(request.SerializeToString())
        while b"Try a demo" not in await stream.recv(decode=False):
            pass
        return


command = [Path(sys.executable).with_name("graftwise"), f"--port={port}"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        link = next(line for line in server.stdout if "token=" in line)
        asyncio.run(asyncio.wait_for(first_screen(link.strip().partition("?")[2]), 90))
    finally:
        server.kill()
PYTHON
rm -rf "$scratch"
echo "The installed engine ran a study, and the dashboard drew its first screen."
