"""A server without sign-in, started as its owner would start it."""

import re
import sys
import time
from pathlib import Path

from engine.studies import library

APP = Path(__file__).parents[2] / "app.py"


def test_the_link_lets_its_owner_in_and_nobody_else(serve, visit, tmp_path):
    study = library.new_study("Ward 7 deaths")
    # In place of the desktop's browser, this prints its address to the server's log.
    server = serve(
        command=(sys.executable, "-m", "streamlit", "run", str(APP)),
        STREAMLIT_SERVER_HEADLESS="false",
        BROWSER="echo opened %s",
        GRAFTWISE_TOKEN="",
        HOME=str(tmp_path),
    )
    owner, other = visit("about:blank"), visit("about:blank")
    deadline = time.monotonic() + 60
    while "opened" not in server.log.read_text() and time.monotonic() < deadline:
        time.sleep(0.05)
    handed = re.search(r"opened (\S+)", server.log.read_text())[1]
    printed = re.search(r"Graftwise is at (\S+)", server.log.read_text())[1]
    owner.page.goto(handed)
    assert owner.page.url == f"{server.url}/"
    # A screen that needs the models, while the server is still importing them.
    owner.page.goto(f"{server.url}/compare?study={study.id}")
    owner.sees("needs its data")

    for address in (server.url, handed):
        assert other.page.goto(address).status == 403
    other.page.goto(printed)
    other.sees("Ward 7 deaths")
    assert server.outbound == []
