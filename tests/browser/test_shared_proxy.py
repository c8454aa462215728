"""A shared server behind real nginx with TLS, on loopback. Both are configured from the manual's examples."""

import json
import os
import re
import secrets
import shutil
import subprocess
import time
import tomllib
import zipfile
from pathlib import Path

import pytest
import tomli_w
from oidc_provider_mock import run_server_in_thread

from engine.store import audit
from engine.studies import library

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"
OWNER, NAME = "owner@example.org", "Ward 7 deaths"


def example(language, replacements):
    text = re.search(rf"```{language}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    for written, here in replacements.items():
        assert written in text
        text = text.replace(written, str(here))
    return text


class Site:
    def __init__(self, file, port, provider_port):
        self.file, self.port, self.provider_port = file, port, provider_port
        self.url = f"https://localhost:{port}"
        addresses = {
            "https://risk.example.org": self.url,
            "https://login.example.org": f"http://127.0.0.1:{provider_port}",
            '"..."': f'"{secrets.token_hex()}"',
        }
        self.settings = tomllib.loads(example("toml", addresses))
        # No screen clears itself before the test has tried its stale controls.
        self.settings["access"]["recheck_seconds"] = 3600
        self.configure()

    def configure(self, **access):
        self.file.write_text(tomli_w.dumps(self.settings | {"access": self.settings["access"] | access}))


@pytest.fixture
def site(serve, unused_port, tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if nginx is None:
        (pytest.fail if os.environ.get("GRAFTWISE_REQUIRE_BROWSER") else pytest.skip)(
            "nginx is not installed"
        )
    site = Site(tmp_path / "secrets.toml", unused_port(), unused_port())
    site.server = serve(STREAMLIT_SECRETS_FILES=str(site.file))
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout site.key -out site.pem"
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    here = {
        "listen 443": f"listen 127.0.0.1:{site.port}",
        "/etc/ssl/risk.example.org.pem": tmp_path / "site.pem",
        "/etc/ssl/private/risk.example.org.key": tmp_path / "site.key",
        "risk.example.org": "localhost",
        "http://127.0.0.1:8501": site.server.url,
    }
    folders = "".join(
        f"{each}_temp_path {each};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {folders} {example('nginx', here)} }}"
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "nginx.log"]) as proxy:
        while not (tmp_path / "nginx.pid").exists():
            assert proxy.poll() is None, (tmp_path / "nginx.log").read_text()
            time.sleep(0.02)
        yield site
        proxy.kill()


def press(clinician, name):
    clinician.page.get_by_role("button", name=name, exact=True).first.click()


def test_a_sign_in_through_nginx_uploads_downloads_and_ends_everywhere(site, visit, patients, export):
    study = library.new_study(NAME, owner=OWNER)
    link = f"{site.url}/data?study={study.id}"
    owner = visit(link, height=720, ignore_https_errors=True)
    page, context = owner.page, owner.page.context
    press(owner, "Sign in")
    owner.sees("The sign-in service did not answer")
    with run_server_in_thread(site.provider_port):
        press(owner, "Sign in")
        press(owner, "Deny access")
        owner.sees("cancelled or refused")
        press(owner, "Sign in")
        page.get_by_placeholder("sub").fill(OWNER)
        press(owner, "Authorize")
        owner.sees("Upload your export")
    assert page.url == link
    cookies = [each for each in context.cookies() if each["domain"] == "localhost"]
    assert {each["secure"] for each in cookies} == {True}

    # Past nginx's own limit of 1 MB.
    file = export(patients(120, n_noise=0).assign(Notes="synthetic " * 1000))
    owner.upload(file)
    owner.sees("Event")
    owner.go_to("Studies")
    with page.expect_download() as download:
        press(owner, "Export")
    with zipfile.ZipFile(download.value.path()) as archive:
        assert file.read_bytes() in [archive.read(name) for name in archive.namelist()]
    assert context.request.get(download.value.url).status == 200

    site.configure(allowed=[])
    assert context.request.get(download.value.url).status == 404
    press(owner, "Export")
    owner.sees("Failed to generate")
    site.file.unlink()
    assert context.request.get(site.url).status == 403
    site.configure(allowed=["other@example.org"])
    page.reload()
    owner.sees("not allowed here")
    site.configure()
    page.reload()

    owner.click("Delete")
    owner.sees("Delete for good")
    site.configure(hours=0)
    press(owner, "Delete for good")
    owner.sees("Your sign-in has ended")
    assert NAME not in owner.text

    site.configure(recheck_seconds=1)
    page.reload()
    owner.sees("Try a demo")
    site.configure(allowed=[])
    owner.sees("not allowed here")
    site.configure()

    # A second browser with a copy of the cookie, on the Data screen.
    copy = visit("about:blank", ignore_https_errors=True)
    copy.page.context.add_cookies(cookies)
    copy.page.goto(link)
    copy.sees("Event")
    copy.settle()
    before = study.recipe
    page.reload()
    with page.expect_response(re.compile("/auth/logout")):
        press(owner, "Sign out")
    copy.choose("Outcome", "Admission")
    copy.sees("Your sign-in has ended")
    assert study.recipe == before
    site.server.kill()
    site.server.start()
    copy.page.goto(link)
    copy.sees("Sign in with your work account")

    entries = [json.loads(line) for line in audit.log_file().read_text().splitlines()]
    actions = [each["action"] for each in entries if each["action"] not in ("signed in", "opened", "refused")]
    assert actions == ["uploaded", "edited", "exported", "signed out"]
    assert {each["who"] for each in entries} == {OWNER}
    assert site.server.outbound == []
