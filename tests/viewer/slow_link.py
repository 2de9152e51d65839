"""A link between the browser and the viewer that holds each answer back, so that races show."""

import http.client
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DELAY_SECONDS = 0.3


class SlowLink:
    """`viewer` is the address that it leads to. While that is None, it drops every request."""

    def __init__(self, viewer):
        self.viewer, self.flowing = viewer, threading.Event()
        self.flowing.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.link = self
        self.address = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.viewer = None
        self.flowing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        link, body = self.server.link, self.rfile.read(int(self.headers.get("content-length", 0)))
        link.flowing.wait()
        if not (viewer := link.viewer):
            return
        connection = http.client.HTTPConnection(urlsplit(viewer).netloc)
        with suppress(OSError, http.client.HTTPException):  # Either end may have gone.
            connection.request(self.command, self.path, body, dict(self.headers))
            with connection.getresponse() as answer:
                data = answer.read()
            # After the viewer has answered, so that what arrives is already out of date.
            time.sleep(DELAY_SECONDS)
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
        connection.close()

    do_PUT = do_GET

    def log_message(self, *_):
        pass
