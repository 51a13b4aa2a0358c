"""A server of one file, on the loopback address."""

from __future__ import annotations

import contextlib
import http.server
import threading
from collections.abc import Iterator
from typing import Any

import pytest


class Server(http.server.ThreadingHTTPServer):
    contents = b""
    fault = ""
    sent = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/slide.svs"


class Handler(http.server.BaseHTTPRequestHandler):
    server: Server

    def do_HEAD(self) -> None:
        self.answer(404 if self.server.fault == "absent" else 200, self.server.contents)

    def do_GET(self) -> None:
        status, body = 200, self.server.contents
        if self.headers["Range"] and self.server.fault != "no ranges":
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            status, body = 206, body[first : last + (self.server.fault != "short")]
        self.answer({"absent": 404, "broken": 500}.get(self.server.fault, status), body)
        self.server.sent += len(body)
        self.wfile.write(body)

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()

    def log_message(self, *arguments: Any) -> None:
        pass


@contextlib.contextmanager
def serving(contents: bytes) -> Iterator[Server]:
    pytest.importorskip("fsspec")
    pytest.importorskip("aiohttp")
    with Server(("127.0.0.1", 0), Handler) as running:
        running.contents = contents
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        try:
            yield running
        finally:
            running.shutdown()
