"""Take docs/report.png: the demo's totals on a laptop, and its biggest change on a phone.

python experiments/screenshot.py out/demo
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

LAPTOP, PHONE, HEIGHT, GAP, SCALE = 1180, 390, 1230, 16, 1.25
PICTURE = Path(__file__).parents[1] / "docs" / "report.png"


def shot(browser: Browser, address: str, width: int, press: str | None = None) -> Image.Image:
    page = browser.new_page(viewport={"width": width, "height": HEIGHT}, device_scale_factor=SCALE)
    page.goto(address)
    if press:
        page.locator(press).first.click()
    page.wait_for_selector("main[aria-busy=false] .chart svg")
    return Image.open(io.BytesIO(page.screenshot()))


def main() -> None:
    address = (Path(sys.argv[1]) / "report.html").resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        laptop, phone = shot(browser, address, LAPTOP), shot(browser, f"{address}#list?list=changes", PHONE, "tbody a")
    both = Image.new("RGB", (laptop.width + GAP + phone.width, laptop.height), "white")
    both.paste(laptop)
    both.paste(phone, (laptop.width + GAP, 0))
    both.save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
