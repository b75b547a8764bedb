"""The web server of the designer."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from signal import SIGINT
from types import FrameType
from typing import override

import uvicorn
from fastapi import FastAPI
from nicegui import app, core, ui

from fuzzylang.designer.guard import HOST, MAX_UPLOAD_SIZE, RequestGuard
from fuzzylang.designer.page import ICON, build_page
from fuzzylang.designer.session import Session

_RECONNECT_TIMEOUT = 30.0
"""In seconds. With NiceGUI's default of 3, a busy machine makes the page reload."""


class _Server(uvicorn.Server):
    """A server that needs a second Ctrl+C if there are unsaved changes."""

    def __init__(
        self, config: uvicorn.Config, session: Session, report: Callable[[str], None]
    ) -> None:
        super().__init__(config)
        self._session, self._report = session, report
        self._warned_text: str | None = None

    @override
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        session = self._session
        if sig == SIGINT and session.has_unsaved_changes and self._warned_text != session.text:
            self._warned_text = session.text
            self._report("There are unsaved changes. Save them, or press Ctrl+C again to discard.")
        else:
            # The base class would raise the signal again, which skips the clean-up at exit.
            self.force_exit, self.should_exit = self.should_exit, True


def run_server(
    session: Session, *, port: int, opens_browser: bool, report: Callable[[str], None]
) -> None:
    """Serve `session` on the loopback interface until interrupted. Port 0 is any free one."""
    with socket.create_server((HOST, port)) as listener:
        # Accepted sockets inherit this. Without it, each small message waits up to 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        port = listener.getsockname()[1]
        token, launch_token = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        config = uvicorn.Config(
            RequestGuard(_build_application(session, token), port, token, launch_token),
            log_level="warning",
            proxy_headers=False,
            ws_max_size=MAX_UPLOAD_SIZE,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        print(f"http://{HOST}:{port}/{token}/", flush=True)
        report("The designer runs at this address until you press Ctrl+C.")
        if opens_browser:
            launch_url = f"http://{HOST}:{port}/{launch_token}"
            # A text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=(launch_url,), daemon=True).start()
        _Server(config, session, report).run([listener])


def _build_application(session: Session, token: str) -> FastAPI:
    @ui.page("/", response_timeout=_RECONNECT_TIMEOUT)
    def show_page() -> None:
        build_page(session)

    app.on_startup(session.start_tasks)
    app.on_shutdown(session.release_resources)
    # Text that is pasted into the editor is one message.
    core.sio.eio.max_http_buffer_size = MAX_UPLOAD_SIZE
    application = FastAPI(openapi_url=None)
    ui.run_with(
        application,
        mount_path=f"/{token}",
        title="fuzzylang",
        favicon=ICON,
        language="en-US",
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_TIMEOUT,
        gzip_middleware_factory=None,
        tailwind=False,
        show_welcome_message=False,
    )
    return application
