"""Makes every test repeatable. `--hypothesis-profile=thorough` searches longer, from a fresh seed."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import sampan
from sampan import _core

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # SciPy's threads wait by spinning, which is slow on a busy machine

settings.register_profile("thorough", max_examples=2000, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=30, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)
    sampan.seed(0)


@pytest.fixture(params=_core.supported_isas(), scope="module")
def isa(request):
    """Runs a test on each instruction set that the processor has."""
    default = _core.active_isa()
    _core.set_isa(request.param)
    yield
    _core.set_isa(default)


@pytest.fixture
def server(monkeypatch):
    """Serves `server.files`, by path, at `server.url` on loopback, and lists the paths asked for in `server.asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.asked.append(self.path)
            if (body := httpd.files.get(self.path)) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(body) + httpd.bytes_withheld)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files, httpd.asked, httpd.bytes_withheld = {}, [], 0
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()
