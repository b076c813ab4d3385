import pytest
from storage.faults import intercepted, plainly


@pytest.fixture(autouse=True)
def without_real_syncs(project):
    """These tests simulate what a sync promises, so they need not wait for one."""
    with intercepted(plainly):
        yield
