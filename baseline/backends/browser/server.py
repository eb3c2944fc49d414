"""The HTTP server from which a page loads its engine, and through which large tensors travel."""

import secrets
import shutil
import socketserver
import threading
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

# Engines compile WebAssembly and start workers from blobs, so those are allowed. Any other host is not.
_CONTENT_POLICY = "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'"
_CONTENT_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
}


class Server(socketserver.ThreadingTCPServer):
    """A context manager that serves on a free loopback port, below a random path that other programs cannot guess.

    Attributes:
        url: The address of that path, ending in a slash.
        published: What the page may fetch, by relative path. It may also fetch the files in `folders`.
        received: What the page has posted, by relative path.
    """

    daemon_threads = True

    def __init__(self, folders: Mapping[str, Path]) -> None:
        """`folders` maps a relative path, such as "engine/onnxruntime-web", to the folder that is served there."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prefix = f"/{secrets.token_urlsafe()}/"
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.prefix}"
        self.published: dict[str, bytes | memoryview] = {}
        self.received: dict[str, bytes] = {}
        self._folders = {name: folder.resolve() for name, folder in folders.items()}
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def find_file(self, path: str) -> Path | None:
        """Return the file at a relative path, or None if there is none inside the served folders."""
        for name, folder in self._folders.items():
            if path.startswith(name + "/") and "\0" not in path:
                file = (folder / path.removeprefix(name + "/")).resolve()
                if file.is_relative_to(folder) and file.is_file():
                    return file
        return None

    def handle_error(self, *_: Any) -> None:
        """Print nothing: a page that closes or crashes drops its connections, and the host reports that itself."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = self._relative_path()
        if (content := self.server.published.get(path)) is not None:
            self._send_headers(path, len(content))
            self.wfile.write(content)
        elif file := self.server.find_file(path):
            with file.open("rb") as stream:
                self._send_headers(path, file.stat().st_size)
                shutil.copyfileobj(stream, self.wfile, 1 << 20)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if path := self._relative_path():
            self.server.received[path] = self.rfile.read(int(self.headers["Content-Length"]))
            self._send_headers(path, 0)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: Any) -> None:
        pass

    def _relative_path(self) -> str:
        """Return the requested path without the random prefix, or "" if it lacks that."""
        path = unquote(urlsplit(self.path).path)
        return path.removeprefix(self.server.prefix) if path.startswith(self.server.prefix) else ""

    def _send_headers(self, path: str, length: int) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", _CONTENT_TYPES.get(PurePosixPath(path).suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(length))
        self.send_header("Content-Security-Policy", _CONTENT_POLICY)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
