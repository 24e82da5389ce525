import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.sojourn.web.serving import running, serving
from tests.traces import missing

expect.set_options(timeout=60_000)  # a busy machine is no failure


@pytest.fixture(scope="module")
def site(services):
    """Every pair that is not an absence is an alert, so no test depends on the model's judgement."""
    environment = services.environment() | {"SOJOURN_PREFIX": f"web-{uuid.uuid4().hex[:8]}"}
    worker = ["worker", "--threshold=0", "--refit-seconds=1"]
    with running(*worker, environment=environment), serving(environment) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        missing("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def tab(browser):
    """A browser tab that keeps its console's `errors` and the addresses of its `requests_made`."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.errors, page.requests_made = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error.message))
    page.on("request", lambda request: page.requests_made.append(request.url))
    yield page
    page.close()
