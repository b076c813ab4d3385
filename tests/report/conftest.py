import pytest
from report.pages import Page


@pytest.fixture
def page(waypost):
    return lambda: Page(waypost("report", "--out", "-").stdout)
