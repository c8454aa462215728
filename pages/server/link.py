"""The secret link, which keeps a computer's other accounts out of a server that has no sign-in."""

import hmac
import os
import secrets
import threading
import webbrowser
from urllib.parse import urlencode

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse

from pages.server.round_trip import own_page

PARAMETER = "token"
_SECRET = os.environ.get("GRAFTWISE_TOKEN") or secrets.token_urlsafe(32)
_COOKIE_SECONDS = 30 * 24 * 3600
# Other accounts can read the command line that starts a browser, so the link in it works only once.
_single_use: set[str] = set()


def _address(token: str) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    host = st.get_option("server.address") or "127.0.0.1"
    host = f"[{host}]" if ":" in host else host
    base = f"/{st.get_option('server.baseUrlPath') or ''}/".replace("//", "/")
    return f"{scheme}://{host}:{st.get_option('server.port')}{base}?{urlencode({PARAMETER: token})}"


def announce() -> None:
    """Print the link and, unless the server is headless, open it."""
    print(f"\n  Graftwise is at {_address(_SECRET)}\n  Keep this link to yourself.\n", flush=True)
    if not st.get_option("server.headless"):
        _single_use.add(token := secrets.token_urlsafe(32))
        threading.Thread(target=webbrowser.open, args=[_address(token)], daemon=True).start()


def presented(request: HTTPConnection) -> bool:
    """Whether the request has the secret, in its address or in a cookie."""
    token = request.query_params.get(PARAMETER, "")
    if token in _single_use:
        _single_use.discard(token)
        return True
    return any(
        hmac.compare_digest(each.encode(), _SECRET.encode()) for each in (token, *request.cookies.values())
    )


def exchange(request: HTTPConnection) -> RedirectResponse:
    """Move the secret from the address bar, where it would be seen and copied, into a cookie."""
    response = RedirectResponse(own_page(str(request.url.remove_query_params(PARAMETER))), 302)
    # Cookies ignore the port, so two servers on one computer need a name each.
    response.set_cookie(f"graftwise-{request.url.port}", _SECRET, _COOKIE_SECONDS, httponly=True)
    return response
