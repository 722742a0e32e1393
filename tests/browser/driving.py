"""A real server and a real browser, for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = (
    os.environ.get("ECP_CHROMIUM")
    or shutil.which("chromium")
    or shutil.which("chromium-browser")
    or shutil.which("google-chrome")
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@contextmanager
def serving(command=(sys.executable, "-m", "ecp", "app", "--port"), cwd=None, **environment):
    """The address and the process of a server. The command takes the port as its last word."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment
    with subprocess.Popen(
        [*map(str, command), str(port)], env=environment, cwd=cwd, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while not _listens(port):
                assert server.poll() is None, "The server stopped."
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.kill()


@contextmanager
def browsing():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def settled(page):
    page.wait_for_selector("h1")
    page.wait_for_selector("[data-test-script-state=notRunning]", timeout=300_000)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
