"""The trip to the identity provider, which ends on the page where it began and says what went wrong."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import Message

from pages.server import sign_in

LOGIN = "/auth/login"
TROUBLE = "sign_in"
TROUBLES = {
    "unreachable": "The sign-in service did not answer. Try again in a minute, or tell whoever looks after it.",
    "refused": "The sign-in was cancelled or refused. Try again, or use another account.",
    "failed": "The sign-in could not be completed. Try again, or tell whoever looks after this server.",
}
_COOKIE = "graftwise_return"
_SECONDS = 3600


def own_page(address: str, trouble: str | None = None) -> str:
    """The path and query of an address, so that nothing can lead back to another site."""
    path, _, query = re.sub(r"^https?://[^/]*", "", address).partition("?")
    pairs = [pair for pair in parse_qsl(query) if pair[0] != TROUBLE]
    query = urlencode([*pairs, (TROUBLE, trouble)] if trouble else pairs)
    path = path if re.fullmatch(r"(/[\w-]+)+/?", path, re.ASCII) else "/"
    return f"{path}?{query}" if query else path


def steer(request: HTTPConnection, response: Message, callback: str) -> None:
    """Amend the start of Streamlit's answer to a request that leaves for the provider, or comes back from it."""
    path, headers = request.scope["path"], MutableHeaders(scope=response)

    def keep(page: str, seconds: int) -> None:
        cookie = f"{_COOKIE}={quote(page, safe='')}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax"
        headers.append("set-cookie", cookie)

    if path.endswith(LOGIN):
        page = request.headers.get("referer", "/")
        if response["status"] < 400:
            keep(own_page(page), _SECONDS)
        else:
            response["status"], headers["location"] = 302, own_page(page, "unreachable")
    # The provider also comes back here after a sign-out, with neither of these.
    elif path == callback and {"code", "error"} & set(request.query_params):
        signed_in = any(
            cookie.startswith(f"{sign_in.COOKIE}=") and "Max-Age=0" not in cookie
            for cookie in headers.getlist("set-cookie")
        )
        trouble = None if signed_in else "refused" if "error" in request.query_params else "failed"
        page = unquote(request.cookies.get(_COOKIE, headers.get("location", "/")))
        response["status"], headers["location"] = 302, own_page(page, trouble)
        keep("", 0)
