"""Serves Netron's page and one model to this machine alone.

Netron's own server also hands out the model's folder, and lets the page report to other hosts.
"""

import re
import secrets
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

_MODEL = "model.onnx"
_ONLY_THIS_ORIGIN = "default-src 'self' data: blob:; style-src 'self' 'unsafe-inline'"


class Viewer(ThreadingHTTPServer):
    """All is under a secret path, which other users and other sites cannot guess."""

    def __init__(self, page_folder: Path, model: bytes, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.page_folder = page_folder
        self.model = model
        self.root = f"/{secrets.token_urlsafe(12)}/"
        origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{origin}{self.root}?{urlencode({'url': _MODEL})}"


class _Handler(SimpleHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        if not path.startswith(self.server.root):
            self.send_error(HTTPStatus.NOT_FOUND)
        elif path == self.server.root + _MODEL:
            self._send(self.server.model, "application/octet-stream")
        elif path == self.server.root:
            # Netron sends usage reports unless its version is that of an unreleased build.
            page = (self.server.page_folder / "index.html").read_bytes()
            self._send(re.sub(rb'(?<=name="version" content=")[^"]*', b"0.0.0", page), "text/html")
        else:
            self.directory = str(self.server.page_folder)
            self.path = "/" + path.removeprefix(self.server.root)
            super().do_GET()

    def _send(self, content: bytes, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_HEAD(self) -> None:
        self.send_error(HTTPStatus.METHOD_NOT_ALLOWED)

    def end_headers(self) -> None:
        self.send_header("Content-Security-Policy", _ONLY_THIS_ORIGIN)
        # Without this, the page looks up the user's country to ask about reports it won't send.
        self.send_header("Set-Cookie", f"consent=1; Path={self.server.root}; SameSite=Strict")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
