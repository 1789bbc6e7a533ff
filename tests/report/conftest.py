"""One browser for all tests of the pages."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from gnban_rdl import report

LAPTOP, PHONE = 1280, 390


class Reader:
    """Someone at a page. On a phone every press is a touch."""

    def __init__(self, page, width):
        self.page, self.touch = page, width < 800

    def wait(self):
        # The address changes before the page hears of it.
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        self.page.wait_for_selector("main[aria-busy=false]")
        return self

    def go(self, address):
        self.page.goto(address if "://" in address else self.page.url.partition("#")[0] + address)
        return self.wait()

    def press(self, name):
        """The link or button of this name, or what a locator finds."""
        if isinstance(name, str):
            link, button = (self.page.get_by_role(role, name=name, exact=True) for role in ("link", "button"))
            name = link.or_(button)
        name.first.tap() if self.touch else name.first.click()
        return self.wait()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.wait()

    def search(self, words):
        self.page.fill("input[type=search]", words)
        return self.wait()

    def text(self, selector):
        return self.page.locator(selector).first.text_content()

    def names(self):
        return self.page.locator(".cards tbody th a").all_inner_texts()

    def row(self, number=0):
        cells = self.page.locator(".cards tbody tr").nth(number).locator("td:not(.spark)").all()
        assert all(cell.is_visible() for cell in cells)
        return {cell.get_attribute("data-title"): cell.text_content() for cell in cells}

    def tiles(self):
        labels, figures = (self.page.locator(f".tiles {part}").all_inner_texts() for part in ("dt", "dt + dd"))
        return dict(zip(labels, figures, strict=True))

    def focused(self):
        return self.page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")

    def download(self, number=0):
        with self.page.expect_download() as download:
            self.press(self.page.get_by_role("button", name="Download CSV").nth(number))
        with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def program():
    def program(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")

    return program


@pytest.fixture(scope="package")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))


@pytest.fixture
def visit(browser):
    """Opens an address in a fresh profile. No page may complain to the console, fail, or ask for anything."""
    contexts, faults = [], []

    def visit(address, width=LAPTOP):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, has_touch=width < 800))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        return Reader(page, width).go(address)

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def show(visit, tmp_path):
    def show(outcome, address="", width=LAPTOP):
        report.write(outcome, tmp_path)
        return visit((tmp_path / "report.html").as_uri() + address, width)

    return show


@pytest.fixture(params=[LAPTOP, PHONE], ids=["laptop", "phone"])
def width(request):
    return request.param
