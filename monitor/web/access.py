"""Who may read and write: the token, and the guards against other websites."""

import hashlib
import hmac
import logging
import os
import re
import secrets
from pathlib import Path

from flask import Flask, Response, abort, request

from monitor.errors import PlantwatchError
from monitor.settings import Settings

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "PLANTWATCH_TOKEN"
OPEN_PATHS = {"/healthz", "/readyz", "/metrics"}
SIGN_IN_PATHS = {"/sign-in", "/static/sign-in.js", "/static/base.css"}
SIGNED_IN_FOR = 90 * 86400
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def find_token(settings: Settings, *, required: bool) -> str | None:
    """The token that the user gave. Failing that, if one is required, the state folder's own."""
    if settings.token_file:
        return _read_token(Path(settings.token_file))
    if given := os.environ.get(TOKEN_VARIABLE):
        return _checked(given, TOKEN_VARIABLE)
    if not required:
        return None
    path = Path(settings.state) / "token"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_urlsafe(24) + "\n")
    except OSError as error:
        raise PlantwatchError(f"{path}: {error.strerror}; make the state folder writable") from None
    log.info("The page and the API need the token in %s", path.resolve())
    return _read_token(path)


def _read_token(path: Path) -> str:
    try:
        return _checked(path.read_text("utf-8-sig", "replace"), str(path))
    except OSError as error:
        raise PlantwatchError(
            f"{path}: cannot read the token: {error.strerror}; check `token_file`"
        ) from None


def _checked(text: str, place: str) -> str:
    if not re.fullmatch(r"[!-~]{16,500}", token := text.strip()):
        raise PlantwatchError(
            f"{place}: a token is 16 to 500 ASCII characters without spaces; try `openssl rand -hex 24`"
        )
    return token


def protect(app: Flask, token: str | None) -> None:
    """Guard every route of the app, those added later too."""
    app.before_request(_refuse_other_sites)
    if token is None:
        app.before_request(_refuse_other_hosts)
    else:
        _require_token(app, token)
    app.after_request(_add_headers)


def _refuse_other_sites() -> None:
    """Browsers say who started a request. Another site may link to the page, and nothing more."""
    if request.path in OPEN_PATHS or (request.method == "GET" and not request.path.startswith("/api/")):
        return
    if site := request.headers.get("Sec-Fetch-Site"):
        foreign = site not in ("same-origin", "none")
    else:  # Over plain HTTP to another machine, browsers send only Origin.
        foreign = request.origin is not None and request.origin.partition("://")[2] != request.host
    if foreign:
        abort(403, "requests from other websites are refused")


def _refuse_other_hosts() -> None:
    """A website can point its own name at 127.0.0.1, and would then count as the same origin."""
    if request.path not in OPEN_PATHS and not LOOPBACK_HOST.fullmatch(request.headers.get("Host", "")):
        abort(403, f"open the page as localhost; other host names need `token_file` or {TOKEN_VARIABLE}")


def _require_token(app: Flask, token: str) -> None:
    # Browsers share cookies between ports, so the name differs for each token.
    digest = hmac.new(token.encode(), b"plantwatch cookie", hashlib.sha256).hexdigest()
    cookie_name, cookie_value = f"plantwatch-{digest[:8]}", digest[8:]

    @app.before_request
    def check() -> Response | None:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        signed_in = _same(bearer, token) or _same(request.cookies.get(cookie_name, ""), cookie_value)
        if signed_in or request.path in OPEN_PATHS | SIGN_IN_PATHS:
            return None
        if request.path != "/":
            abort(401, "this needs the token; send the header `Authorization: Bearer TOKEN`")
        page = app.send_static_file("sign-in.html")
        page.status_code = 401
        return page

    @app.post("/sign-in")
    def sign_in() -> Response:
        if not _same(request.form.get("token", "").strip(), token):
            abort(401, "that is not the token")
        response = Response(status=204)
        response.set_cookie(cookie_name, cookie_value, SIGNED_IN_FOR, httponly=True, samesite="Lax")
        return response


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
