"""A model server on loopback that gives queued responses, for failures that a real one will not stage."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def completion(text, finish="stop", **usage):
    return {"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.respond(200 if page else 404, page or {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path in self.server.pages:
            return self.respond(200, self.server.pages[self.path])
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        response = self.server.responses.pop(0) if self.server.responses else self.server.otherwise(body)
        response = completion(response) if isinstance(response, str) else response
        return self.respond(*(response if isinstance(response, tuple) else (200, response)))

    def respond(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server():
    """A response is a reply's text, a JSON body, or a status with a body and perhaps headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.pages, server.requests, server.responses = {}, [], []
        server.otherwise = lambda body: (400, {"error": "Nothing was scripted."})
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
