"""Keeps patients' pictures from other users of this machine, and from other sites in the same browser."""

import secrets
from hmac import compare_digest

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as BaseResponse

LOOPBACK = "127.0.0.1"
HOST_NAMES = [LOOPBACK, "localhost"]
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    """Every address starts with the `token`. It is no cookie, since a browser sends those to every port."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._tickets: dict[str, bool] = {}

    def new_ticket(self) -> str:
        """A stand-in for the token that works once, for a browser's command line, which other users can see."""
        ticket = secrets.token_urlsafe(24)
        self._tickets[ticket] = True
        return ticket

    def protect(self, app: Flask) -> None:
        """Check every request to `app`."""
        app.config["TRUSTED_HOSTS"] = HOST_NAMES
        app.before_request(self._check)
        app.after_request(_add_headers)

    def _check(self) -> BaseResponse | None:
        own_origin = f"http://{request.host}"  # Flask refuses a host name that is not trusted
        is_from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        is_link_to_page = request.endpoint == "review.page" and request.headers.get("Sec-Fetch-Dest") == "document"
        if request.origin not in (None, own_origin) or (is_from_elsewhere and not is_link_to_page):
            abort(403, "Requests from other sites are refused.")

        offered = request.path.split("/")[1]
        if self._tickets.pop(offered, False):
            return redirect(f"/{self.token}/")
        if not compare_digest(offered.encode(), self.token.encode()):
            abort(403, "Open the address that tubeseg review printed. It is a new one each time it starts.")
        return None


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
