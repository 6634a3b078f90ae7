"""Loopback servers: a folder over HTTP, and real package servers set up on first use."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from generator.sources.cache import cache_dir, exclusively
from tests.support.commands import run


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def hosted(folder=".", handler=QuietHandler):
    """The URL of a folder, with no slash at its end."""
    handler = partial(handler, directory=Path(folder).absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def python_tools(name, *requirements):
    """The bin folder of a virtual environment that is kept between runs."""
    prefix = cache_dir() / "tools" / name
    ready, wanted = prefix / "ready", "\n".join(requirements)
    with exclusively(str(prefix)):
        if not ready.exists() or ready.read_text() != wanted:
            run(sys.executable, "-m", "venv", "--clear", "--without-pip", prefix)
            pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
            run(*pip, "install", "-q", *requirements)
            ready.write_text(wanted)
    return prefix / "bin"


@contextmanager
def running(*command, port, **variables):
    """The URL of a server program, once it answers."""
    url, log = f"http://127.0.0.1:{port}", Path(f"server-{port}.log").absolute()
    with log.open("wb") as output:
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdout=output, stderr=output, env=os.environ | variables)
    try:
        deadline = time.monotonic() + 180
        while not _answers(url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield url
    finally:
        process.kill()
        process.wait()


def _answers(url):
    with suppress(requests.ConnectionError):
        return requests.get(url, timeout=60) is not None
    return False
