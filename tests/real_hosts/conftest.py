"""`host` is each of the five programs in turn, or those that `@pytest.mark.hosts(...)` names."""

import pytest
from real_hosts import isolation
from real_hosts.hosts import HOSTS
from real_hosts.model import Model


def pytest_generate_tests(metafunc):
    if "host" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("hosts")
        metafunc.parametrize("host", only.args if only else HOSTS, indirect=True)


@pytest.fixture(scope="session")
def program_cache(tmp_path_factory):
    """Shared, because Copilot takes seconds to unpack itself into it."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def model(project):
    isolation.require()
    server = Model(project.parent / "requests.jsonl")
    yield server
    server.close()


@pytest.fixture
def host(request, project, model, program_cache):
    return HOSTS[request.param](project, model, program_cache)
