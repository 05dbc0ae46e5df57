import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import PATIENCE

# Left to itself, Chromium calls its maker's servers at every start. The last flag keeps even a faulty page
# on loopback; its request is still recorded, and fails the test.
QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome", "msedge")


@pytest.fixture(scope="module")
def browser():
    """One for each module: while it is open, Playwright's event loop keeps `asyncio.run` from working."""
    path = os.environ.get("SOFTASSAY_TEST_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("No browser: put `chromium` on PATH, or its path in SOFTASSAY_TEST_BROWSER.")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


class Visit:
    """A browser tab on a service, with what it asked for and the errors that it logged."""

    def __init__(self, context, url):
        self.url, self.requests, self.errors = url, [], []
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", lambda request: self.requests.append(request.url))
        self.page = context.new_page()
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    @property
    def foreign_requests(self):
        own = (f"{self.url}/", f"blob:{self.url}/", "data:")
        return [url for url in self.requests if not url.startswith(own)]

    def open(self, address):
        self.page.goto(self.url + address)
        return self.page

    def click(self, name, role="button"):
        """Click what has this name, in the open dialog if there is one."""
        dialog = self.page.get_by_role("dialog")
        (dialog if dialog.count() else self.page).get_by_role(role, name=name, exact=True).first.click()

    def confirm(self, name):
        """Press a button, and then the one of that name in the dialog that it opens."""
        self.click(name)
        expect(self.page.get_by_role("dialog")).to_be_visible()
        self.click(name)

    def download(self, name):
        with self.page.expect_download() as download:
            self.click(name)
        return download.value.path()


@pytest.fixture
def visit(browser):
    """Open a tab: `visit(service)`. Its clock is Berlin's, so that a time taken for UTC shows."""
    visits = []

    def start(service, **options):
        visits.append(Visit(browser.new_context(timezone_id="Europe/Berlin", **options), service.url))
        return visits[-1]

    yield start
    for each in visits:
        each.page.context.close()
        assert each.foreign_requests == []
