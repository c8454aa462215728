"""The gate is driven with ASGI scopes, so no address is bound or contacted."""

import asyncio
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import pytest
import streamlit as st
from starlette.responses import PlainTextResponse

from pages.server import gate, link, round_trip, sign_in
from pages.server.gate import Gate

ROOT = Path(__file__).parents[2]
OWN, ELSEWHERE, PUBLIC = "127.0.0.1:8501", "192.0.2.7", "risk.example.org"


def ask(kind="http", server="127.0.0.1", client="127.0.0.1", reply=None, path="/", method="GET", **headers):
    """Whether the request got through, and what was sent back."""
    reached, sent = [], []
    path, _, query = path.partition("?")

    async def inner(scope, receive, send):
        reached.append(scope)
        await PlainTextResponse("rows", headers=reply)(scope | {"type": "http"}, receive, send)

    async def send(message):
        sent.append(message)

    usual = {"host": OWN, "cookie": f"graftwise={link._SECRET}"}
    named = [(name.replace("_", "-").encode(), text.encode()) for name, text in (usual | headers).items()]
    scope = {"type": kind, "path": path, "server": (server, 8501), "client": (client, 1), "headers": named}
    # In a thread, since Playwright keeps an event loop running in this one after a browser test.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(
            asyncio.run, Gate(inner)(scope | {"method": method, "query_string": query.encode()}, None, send)
        ).result()
    return bool(reached), sent


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    sections = {}
    monkeypatch.setattr(sign_in, "settings", lambda section: sections.get(section, {}))
    sign_in.required.cache_clear()
    yield sections
    sign_in.required.cache_clear()


@pytest.fixture(autouse=True)
def options(monkeypatch):
    chosen = {"server.address": "127.0.0.1", "server.port": 8501, "secrets.files": []}
    monkeypatch.setattr(st, "get_option", chosen.get)
    return chosen


@pytest.fixture
def shared(secrets):
    secrets["auth"] = {"redirect_uri": f"https://{PUBLIC}/oauth2callback"}


@pytest.mark.parametrize("host", [OWN, "localhost:8501", "[::1]:8501"])
def test_own_pages_are_served_under_a_policy(host):
    reached, sent = ask(host=host, origin=f"http://{host}")
    assert reached
    assert b"default-src 'self'" in dict(sent[0]["headers"])[b"content-security-policy"]


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    "request_",
    [
        {"host": "other.example:8501"},
        {"host": "127.0.0.1:9000"},
        {"host": "localhost.other.example:8501"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "http://localhost:8501"},
        {"origin": "null"},
        {"server": ELSEWHERE},
        {"server": ELSEWHERE, "host": f"{ELSEWHERE}:8501"},
        {"server": "/run/graftwise.sock"},
        {"client": ELSEWHERE},
        {"x_forwarded_for": "127.0.0.1"},
        {"forwarded": "proto=https"},
    ],
    ids=str,
)
def test_without_sign_in_anything_foreign_remote_or_proxied_is_refused(kind, request_):
    reached, sent = ask(kind, **request_)
    assert not reached
    assert sent[0].get("status", sent[0].get("code")) == {"http": 403, "websocket": 1008}[kind]


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize("path", ["/", "/?token=", "/?token=%C3%A9", f"/media/a{gate.HEALTH}", gate.METRICS])
def test_without_the_links_secret_nothing_is_served(kind, path):
    reached, sent = ask(kind, path=path, cookie="graftwise=other")
    assert not reached
    assert link._SECRET not in str(sent)


@pytest.mark.parametrize("query", ["", "?token=other"])
def test_the_health_check_is_open_and_gives_no_secret_away(query):
    reached, sent = ask(path=gate.HEALTH + query, cookie="")
    assert reached
    assert link._SECRET not in str(sent)


def test_the_printed_link_lasts_and_the_one_handed_to_the_browser_works_once(monkeypatch, capsys):
    opened = SimpleQueue()
    monkeypatch.setattr(link.webbrowser, "open", opened.put)
    link.announce()
    printed, handed = re.search(r"http\S+", capsys.readouterr().out)[0], opened.get(timeout=60)
    for address, statuses in ((printed, [302, 302]), (handed, [302, 403])):
        path = address.replace(f"http://{OWN}/?", "/data?study=a&")
        replies = [ask(path=path, cookie="")[1][0] for _ in statuses]
        assert [reply["status"] for reply in replies] == statuses
        headers = dict(replies[0]["headers"])
        assert headers[b"location"] == b"/data?study=a"
        assert ask(cookie=headers[b"set-cookie"].decode().partition(";")[0])[0]


@pytest.mark.parametrize("address", ["0.0.0.0", "::", ELSEWHERE])
def test_a_server_told_to_listen_elsewhere_refuses_even_its_own_machine(options, address):
    options["server.address"] = address
    reached, sent = ask()
    assert not reached
    assert b"only with sign-in" in sent[1]["body"]


@pytest.mark.usefixtures("shared")
def test_a_shared_server_answers_at_its_public_address_only():
    assert ask(host=PUBLIC, origin=f"https://{PUBLIC}", client=ELSEWHERE, x_forwarded_for=ELSEWHERE)[0]
    assert not ask()[0]
    assert not ask(host=PUBLIC, origin=f"https://{PUBLIC}:8443")[0]
    assert not ask(host=PUBLIC, origin=f"http://{PUBLIC}")[0]


@pytest.mark.usefixtures("shared")
def test_losing_the_settings_locks_everyone_out(secrets, monkeypatch):
    monkeypatch.setattr(st, "user", {})
    assert ask(host=PUBLIC)[0]
    secrets.clear()
    assert not ask()[0]
    assert not sign_in.admitted()


def test_settings_that_cannot_be_read_do_not_mean_no_sign_in(options, tmp_path, monkeypatch):
    (tmp_path / "secrets.toml").write_text("[auth")
    options["secrets.files"] = [str(tmp_path / "secrets.toml")]
    monkeypatch.setattr(st.config, "get_option", options.get)
    reached, sent = ask()
    assert not reached
    assert b"readable secrets.toml" in sent[1]["body"]


@pytest.mark.usefixtures("shared")
def test_cookies_are_for_tls_only_behind_a_proxy():
    _, sent = ask(host=PUBLIC, reply={"set-cookie": "_streamlit_user=one; HttpOnly"})
    assert dict(sent[0]["headers"])[b"set-cookie"] == b"_streamlit_user=one; HttpOnly; Secure"


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(("method", "path"), [("PUT", "/any/route"), ("POST", "/"), ("GET", gate.METRICS)])
def test_only_someone_who_is_admitted_now_may_upload_or_measure(secrets, monkeypatch, method, path):
    visitor = sign_in.SignIn({"is_logged_in": True, "iat": time.time(), "email": "owner@example.org"})
    monkeypatch.setattr(sign_in, "_by_mark", {sign_in.mark({sign_in.COOKIE: "one"}): visitor})
    secrets["access"] = {"allowed": "@example.org"}

    def passes(cookie):
        return ask(host=PUBLIC, method=method, path=path, cookie=cookie)[0]

    assert [passes(f"{sign_in.COOKIE}={each}") for each in ("one", "two")] == [True, False]
    assert not passes("")
    visitor.end()
    assert not passes(f"{sign_in.COOKIE}=one")


def test_sign_in_without_tls_is_refused_beyond_loopback(secrets):
    secrets["auth"] = {"redirect_uri": f"http://{PUBLIC}/oauth2callback"}
    reached, sent = ask(host=PUBLIC)
    assert not reached
    assert b"https://" in sent[1]["body"]


def test_a_file_that_did_not_come_through_the_door_is_withheld():
    _, sent = ask(reply={"content-disposition": 'attachment; filename="study-0123abcd.zip"'})
    assert [message["body"] for message in sent[1:]] == [b"File not found"]


@pytest.mark.parametrize(
    ("claims", "admitted"),
    [
        ({"email": "Owner@Example.org"}, True),
        ({"email": "anyone@kidney.example.org", "email_verified": True}, True),
        ({"email": "owner@example.org", "email_verified": False}, False),
        ({"email": "owner@example.org", "is_logged_in": False}, False),
        ({"email": "owner@example.org", "iat": time.time() - 13 * 3600}, False),
        ({"email": "other@example.org"}, False),
        ({"email": "anyone@notkidney.example.org"}, False),
        ({"email": "a@b@kidney.example.org"}, False),
        ({"email": "anyone@\N{KELVIN SIGN}idney.example.org"}, False),
        ({"email": "owner@example.org", "xms_edov": False}, False),
        ({"email": "owner@example.org", "xms_edov": "0"}, False),
        ({"email": "owner@example.org", "xms_edov": True}, True),
        ({"preferred_username": "owner@example.org", "upn": "owner@example.org"}, False),
        ({}, False),
    ],
)
@pytest.mark.usefixtures("shared")
def test_only_verified_addresses_on_the_list_are_admitted(secrets, monkeypatch, claims, admitted):
    monkeypatch.setattr(st, "user", {"is_logged_in": True, "iat": time.time()} | claims)
    assert not sign_in.admitted()
    secrets["access"] = {"allowed": ["owner@example.org", "@kidney.example.org"]}
    assert sign_in.admitted() == admitted


@pytest.mark.usefixtures("shared")
def test_the_chosen_claim_alone_says_who_a_person_is(secrets):
    secrets["access"] = {"allowed": "@example.org", "claim": "upn"}
    claims = {"is_logged_in": True, "iat": time.time(), "email": "owner@example.org", "xms_edov": False}
    assert '"upn"' in sign_in.SignIn(claims).refusal
    assert sign_in.SignIn(claims | {"upn": "Nurse@example.org"}).person() == "nurse@example.org"


@pytest.mark.parametrize("address", ["//other.example/a", "/\\other.example", "https://other.example//a.b"])
def test_the_way_back_from_the_provider_never_leaves_the_site(address):
    assert round_trip.own_page(address) == "/"


def test_streamlit_still_has_the_routes_and_names_that_the_gate_knows():
    from streamlit.web.server.starlette import starlette_auth_routes, starlette_routes

    assert f"/{starlette_routes.ROUTE_HEALTH}" == gate.HEALTH
    assert f"/{starlette_routes.ROUTE_METRICS}" == gate.METRICS
    assert round_trip.LOGIN in [route.path for route in starlette_auth_routes.create_auth_routes("")]
    assert starlette_auth_routes.USER_COOKIE_NAME == sign_in.COOKIE
    page = (Path(st.__file__).parent / "static" / "index.html").read_text("utf-8")
    inline = [tag for tag in re.findall(r"<script[^>]*>", page) if " src=" not in tag]
    assert gate._inline_scripts().count("sha256-") == len(inline) > 0


def test_the_app_itself_is_gated_and_configured_under_any_asgi_server(tmp_path):
    script = f"""
import asyncio, app, streamlit as st
from streamlit import net_util
from streamlit.web import bootstrap

async def show(message):
    print(message.get("status", ""))

net_util.get_internal_ip = net_util.get_external_ip = lambda: print("looked up")
scope = dict(type="http", method="GET", path="/", server=("{ELSEWHERE}", 8501), client=("{ELSEWHERE}", 1))
asyncio.run(app.app(scope | dict(headers=[(b"host", b"{OWN}")]), None, show))
print("statistics", st.get_option("browser.gatherUsageStats"))
st.config.set_option("server.address", "0.0.0.0")
st.config.set_option("server.headless", True)
st.config.set_option("logger.hideWelcomeMessage", False)
bootstrap._print_url(False)
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split()[:3] == ["403", "statistics", "False"], done.stderr
    assert "URL" in done.stdout
    assert "looked up" not in done.stdout
