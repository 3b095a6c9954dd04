"""Headless Chromium, as a fixture to import."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """A machine without Chromium skips these tests, except in CI."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium is on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as launched:
        yield launched
