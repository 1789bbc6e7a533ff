"""The main path in a second browser."""

import base64
import io
import socket

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from outcomes import full_outcome
from pypdf import PdfReader

from gnban_rdl import report

# So that Firefox calls no server of its own accord.
OFFLINE = {"network.proxy.type": 0, "network.dns.disabled": True}


@pytest.fixture
def firefox(program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = str(tmp_path / "firefox.log")
    driver = Marionette(bin=program("firefox-esr", "firefox"), port=port, headless=True, gecko_log=log, prefs=OFFLINE)
    driver.start_session()
    driver.timeout.implicit = 30
    yield driver
    driver.cleanup()


def test_a_planner_opens_a_link_finds_a_series_reads_it_and_prints_it(firefox, tmp_path):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(selector, text):
        script = "return document.querySelector(`[aria-busy=false] ${arguments[0]}`)?.textContent ?? ''"
        Wait(firefox, 30).until(lambda _: text in firefox.execute_script(script, [selector]), message=f"no {text!r}")

    outcome = full_outcome()
    report.write(outcome, tmp_path)
    firefox.navigate((tmp_path / "report.html").as_uri() + "#totals?in.aisle=fruit")
    shows(".lead", f"{outcome.prediction.mean[4:].sum():,.0f} over 7 days")
    firefox.find_element("link text", "List its 4 series").click()
    find("input").send_keys("a i3")
    shows("tbody a", "A · i3")
    find("tbody a").click()
    shows(".lead", report.explain(tmp_path, {"store": "A", "item": "i3"}).sentence)
    find(".chart").send_keys(Keys.END)
    shows(".tip", f"Thu 7 Mar 2024Forecast{outcome.prediction.mean[6, -1]:.3g}")
    paper = PdfReader(io.BytesIO(base64.b64decode(firefox._send_message("WebDriver:Print", {}, key="value"))))
    assert all(words in paper.pages[0].extract_text() for words in ("i3", "Baseline", "History"))
    find(".close").click()
    shows("h2", "Series in aisle: fruit")
    firefox.go_back()
    shows("h2", "A · i3")
