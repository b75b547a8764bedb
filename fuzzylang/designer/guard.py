"""The checks that every HTTP request and WebSocket passes before it reaches the designer."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
MAX_UPLOAD_SIZE = 50_000_000
UPLOAD_LIMIT_TEXT = f"{MAX_UPLOAD_SIZE // 10**6}\N{NO-BREAK SPACE}MB"
_MAX_BODY_SIZE = MAX_UPLOAD_SIZE + 10_000
"""An upload with its multipart headers."""
_RESPONSE_HEADERS = {
    # Vue compiles its templates in the browser, which needs 'unsafe-eval'.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class RequestGuard:
    """ASGI middleware that requires the token, a loopback Host, the same Origin and a small body.

    The token is the first segment of every path. A cookie would also be sent to the other ports of
    this host. `launch_token` redirects to it only once, because it appears in the arguments of the
    browser's process, which other users can read.
    """

    def __init__(self, app: ASGIApp, port: int, token: str, launch_token: str) -> None:
        self._app, self._token = app, token
        self._launch_token: str | None = launch_token
        self._hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or not (response := self._intercept_request(scope)):
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await response(scope, receive, send_with_headers)

    def _intercept_request(self, scope: Scope) -> Response | None:
        """Return the response that replaces the designer's, or None if the request may pass."""
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        if host not in self._hosts:
            return PlainTextResponse("The Host header is not this server's address.", 403)
        if origin != f"http://{host}" and (origin is not None or scope["type"] == "websocket"):
            return PlainTextResponse("The Origin header is not this server's address.", 403)
        segment = scope["path"].removeprefix("/").partition("/")[0].encode()
        if self._launch_token and secrets.compare_digest(segment, self._launch_token.encode()):
            self._launch_token = None
            return RedirectResponse(f"/{self._token}/", 303)
        if not secrets.compare_digest(segment, self._token.encode()):
            return PlainTextResponse("Open the full address that `fuzzylang view` printed.", 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload needs a Content-Length header.", 411)
        if int(headers.get("content-length", 0)) > _MAX_BODY_SIZE:
            return PlainTextResponse(f"The upload is over the limit of {UPLOAD_LIMIT_TEXT}.", 413)
        return None
