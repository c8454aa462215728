"""A real server on loopback, and Chromium driving it as a clinician would."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from urllib.error import HTTPError

import pytest
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from playwright.sync_api import expect, sync_playwright

from engine.execution.workers import stop_workers

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# A page may ask for any address, as the mock identity provider's does, but none is reached.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
PATIENCE_MS = 120_000
# The secret of every test server's link. Each Clinician has it, as if they had followed that link.
TOKEN = secrets.token_hex()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, home, log, command=(sys.executable, "-m", "engine.cli"), **environment):
        self.port, self.log, self.command = free_port(), log, list(command)
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"STREAMLIT_SERVER_HEADLESS": "true", "STREAMLIT_SERVER_PORT": str(self.port)}
        own = {"GRAFTWISE_HOME": str(home), "GRAFTWISE_TOKEN": TOKEN}
        self.token = TOKEN
        self.environment = os.environ | settings | own | environment
        self.home = home
        self.attempts = log.with_name("outbound.txt")
        search_path = filter(
            None, [str(Path(__file__).parent / "offline"), self.environment.get("PYTHONPATH")]
        )
        self.environment |= {"PYTHONPATH": os.pathsep.join(search_path), "OUTBOUND_LOG": str(self.attempts)}

    @property
    def outbound(self):
        """What the server and its workers tried to reach beyond this machine."""
        return self.attempts.read_text().splitlines() if self.attempts.exists() else []

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.environment, stdout=log, stderr=log)
        for _ in range(600):
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError):
                # Behind a proxy, a server refuses this address. That too shows that it is up.
                with suppress(HTTPError):
                    urllib.request.urlopen(f"{self.url}/_stcore/health").close()
                return self
            time.sleep(0.1)
        raise TimeoutError(self.log.read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()


class Clinician:
    """Finds everything by its visible name, and waits for the screen to settle after each action."""

    def __init__(self, page):
        self.page = page
        page.context.add_cookies([{"name": "graftwise", "value": TOKEN, "url": "http://127.0.0.1"}])
        self.requests = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.set_default_timeout(PATIENCE_MS)

    def settle(self):
        self.page.wait_for_timeout(350)
        self.page.wait_for_selector('[data-test-script-state="notRunning"]')
        assert "met a fault" not in self.text

    @property
    def text(self):
        return self.page.get_by_test_id("stApp").inner_text().replace("\u2060", "")

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible(timeout=PATIENCE_MS)

    def click(self, name, role="button", exact=False):
        self.page.get_by_role(role, name=name, exact=exact).first.click()
        self.settle()

    def go_to(self, screen):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).click()
        expect(self.page.get_by_role("heading", name=screen, exact=True)).to_be_visible(timeout=PATIENCE_MS)
        self.settle()

    def tab(self, name):
        self.click(name, "tab", exact=True)

    def tick(self, label):
        self.page.get_by_text(label).last.click()
        self.settle()

    def choose(self, label, option, nth=0):
        box = self.page.get_by_role("combobox", name=label).nth(nth)
        box.click()
        box.fill(option)
        self.page.get_by_role("option").filter(has_text=option).first.click()
        self.settle()

    def enter(self, label, value, role="spinbutton"):
        field = self.page.get_by_role(role, name=label).first
        field.fill(str(value))
        field.press("Enter")
        self.settle()

    def upload(self, *paths, nth=0):
        self.page.locator("input[type=file]").nth(nth).set_input_files([str(path) for path in paths])
        self.page.wait_for_timeout(500)
        self.settle()

    def start_study(self, name, *paths):
        self.enter("Name of a new study", name, "textbox")
        self.sees("Upload your export")
        self.upload(*paths)
        self.sees("Event")

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).first.click()
        return download.value.path()

    def chart(self, name):
        """The traces of the Plotly chart with this description."""
        plot = self.page.get_by_role("figure", name=name).locator(".js-plotly-plot").last
        plot.locator(".cartesianlayer .subplot").first.wait_for(state="attached")
        return plot.evaluate("plot => JSON.parse(JSON.stringify(plot.data))")


@pytest.fixture(scope="session")
def chromium():
    path = (
        os.environ.get("GRAFTWISE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    if path is None:
        reason = "Chromium is not on PATH, and GRAFTWISE_CHROMIUM does not name it"
        (pytest.fail if os.environ.get("GRAFTWISE_REQUIRE_BROWSER") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, LOOPBACK_ONLY])
        yield browser
        browser.close()


@pytest.fixture(autouse=True)
def mock_provider_under_authlib(monkeypatch):
    """oidc-provider-mock 0.4 reads two attributes that Authlib 1.10 moved to the request's payload."""
    for name in ("redirect_uri", "data"):
        monkeypatch.setattr(FlaskOAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)


@pytest.fixture
def unused_port():
    return free_port


@pytest.fixture
def serve(home, tmp_path):
    servers = []

    def started(**options):
        servers.append(Server(home, tmp_path / "server.log", **options).start())
        return servers[-1]

    yield started
    for each in servers:
        each.kill()
    for run in home.glob("studies/*/runs/*"):
        stop_workers(run)


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def visit(chromium, tmp_path):
    contexts = []

    def opened(url, width=1280, height=900, **options):
        contexts.append(chromium.new_context(viewport={"width": width, "height": height}, **options))
        clinician = Clinician(contexts[-1].new_page())
        clinician.page.goto(url)
        return clinician

    yield opened
    for number, context in enumerate(contexts):
        for page in context.pages:
            page.screenshot(path=tmp_path / f"last-{number}.png")
        context.close()


@pytest.fixture
def clinician(visit, server):
    return visit(server.url)
