"""A loopback HTTP server whose replies a test scripts."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(*replies):
    """Each request gets the next reply, and the last one repeats. Yields the URL and requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            replies[min(len(requests), len(replies)) - 1](self)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def reply(body=b"", status=200, *, sent=None, then=None, **headers):
    """With `sent`, only that many bytes go out, and `then` runs before the line drops."""

    def send(request):
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        request.send_response(206 if start else status)
        for name, value in {"Content_Length": len(body) - start, **headers}.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body[start:sent])
        if then:
            then()

    return send
