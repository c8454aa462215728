"""What every request passes before Streamlit sees it, however the server was launched."""

import hashlib
import re
from base64 import b64encode
from functools import cache
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from engine.execution import is_loopback
from pages.server import link, round_trip, sign_in
from pages.widgets import downloads

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")
HEALTH, METRICS = "/_stcore/health", "/_stcore/metrics"
_NEEDS_SIGN_IN = "Graftwise serves other computers only with sign-in. See docs/deployment.md to set it up."
_NEEDS_TLS = (
    "Sign-in needs a readable secrets.toml whose redirect_uri starts with https://. See docs/deployment.md."
)
_NEEDS_LINK = (
    "To keep this computer's other accounts out, Graftwise opens only from its own link. "
    "Use the link that it printed when it started, or start it again."
)
_FOREIGN = "Graftwise answers only at its own address, and only to its own pages."


def _public_address() -> SplitResult:
    return urlsplit(sign_in.settings("auth").get("redirect_uri", ""))


def _refusal(request: HTTPConnection) -> str | None:
    if sign_in.required():
        public = _public_address()
        if public.scheme != "https" and not is_loopback(public.hostname):
            return _NEEDS_TLS
        # Streamlit would hold anyone's upload in memory, and measure its caches for anyone.
        costly = request.scope.get("method", "GET") not in ("GET", "HEAD") or METRICS in request.scope["path"]
        if costly and sign_in.of_request(request.cookies).refusal:
            return "Sign in first."
        scheme, hosts = public.scheme, [public.netloc.replace("{port}", str(st.get_option("server.port")))]
    else:
        address, port = request.scope.get("server") or (None, None)
        ends = (st.get_option("server.address") or address, address, request.client and request.client.host)
        if not all(map(is_loopback, ends)) or any(
            name.startswith(_PROXY_HEADERS) for name in request.headers
        ):
            return _NEEDS_SIGN_IN
        scheme = "https" if request.scope.get("scheme") in ("https", "wss") else "http"
        suffix = "" if port == {"http": 80, "https": 443}[scheme] else f":{port}"
        hosts = [f"{name}{suffix}" for name in ("localhost", "127.0.0.1", "[::1]", address)]
    # An Origin must be the very Host: for any other, Streamlit asks a web service for this machine's address.
    host = request.headers.get("host")
    own = host in hosts and set(request.headers.getlist("origin")) <= {f"{scheme}://{host}"}
    if not own:
        return _FOREIGN
    return None if sign_in.required() or _is_health_check(request) or link.presented(request) else _NEEDS_LINK


def _is_health_check(request: HTTPConnection) -> bool:
    base = (st.get_option("server.baseUrlPath") or "").strip("/")
    return bool(request.scope["path"].removeprefix(f"/{base}" if base else "") == HEALTH)


@cache
def _inline_scripts() -> str:
    page = (Path(st.__file__).parent / "static" / "index.html").read_text("utf-8")
    scripts = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    return " ".join(f"'sha256-{b64encode(hashlib.sha256(s.encode()).digest()).decode()}'" for s in scripts)


def _protections(host: str) -> dict[str, str]:
    policy = (
        "default-src 'self'",
        f"script-src 'self' {_inline_scripts()}",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data: blob:",
        "font-src 'self' data:",
        f"connect-src 'self' ws://{host} wss://{host}",
        "form-action 'self'",
        "object-src 'none'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
    )
    return {
        "Content-Security-Policy": "; ".join(policy),
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-DNS-Prefetch-Control": "off",
    }


def _secure_cookies(headers: MutableHeaders) -> None:
    """Streamlit does not know of a proxy's TLS, so its sign-in cookie could be sent over plain HTTP."""
    cookies = headers.getlist("set-cookie")
    del headers["set-cookie"]
    for cookie in cookies:
        headers.append("set-cookie", f"{cookie}; Secure")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if reason := _refusal(request):
            refuse = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose(1008)
            return await refuse(scope, receive, send)
        follows_link = scope["type"] == "http" and link.PARAMETER in request.query_params
        # The health check needs no secret, so it must never be answered with one.
        if follows_link and not sign_in.required() and not _is_health_check(request):
            return await link.exchange(request)(scope, receive, send)
        withheld = False

        async def guarded(message: Message) -> None:
            nonlocal withheld
            if message["type"] == "http.response.start":
                if sign_in.required():
                    public = _public_address()
                    round_trip.steer(request, message, public.path)
                    if public.scheme == "https":
                        _secure_cookies(MutableHeaders(scope=message))
                headers = MutableHeaders(scope=message)
                headers.update(_protections(request.headers["host"]))
                if name := headers.get("content-disposition"):
                    headers["Cache-Control"] = "no-store"
                    # Streamlit gives a download to whoever has its link.
                    withheld = not downloads.release(name, request.cookies)
                if withheld:
                    await PlainTextResponse("File not found", 404)(scope, receive, send)
            if not withheld:
                await send(message)

        return await self.app(scope, receive, guarded)
