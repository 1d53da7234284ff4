"""A headless Chromium, and report pages opened in it."""

import itertools
import shutil

import pytest
from views.page import Page, complaints, start_browser, write_page


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    pytest.importorskip("selenium", reason="needs python3-selenium")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    driver = start_browser(tmp_path_factory.mktemp("profile"))
    yield driver
    driver.quit()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report of a folder. An error in the page, or a refused request, fails the test."""
    numbers = itertools.count()

    def open_page(folder, *options):
        file = tmp_path / f"report-{next(numbers)}.html"
        return Page(browser, write_page(folder, file, *options))

    yield open_page
    assert complaints(browser) == []
