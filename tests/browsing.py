"""A real browser for the tests of pages."""

import shutil
from contextlib import contextmanager

RENDERED = "window.Bokeh?.documents.length && Bokeh.documents.every(d => d.is_idle)"


@contextmanager
def browsing(require, address):
    """The page at ``address``, once drawn. A script error or a request elsewhere fails the test."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    require(chromium, "chromium is not installed")
    problems = []

    def keep_local(route):
        if route.request.url.startswith((address, "http://127.0.0.1:")):
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1220, "height": 900})
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.route("**/*", keep_local)
        page.goto(address)
        yield page
        browser.close()
    assert problems == []
