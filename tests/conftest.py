import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.services import running_services
from tests.services.local import NotInstalled
from tests.traces import missing

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)


@pytest.fixture(scope="session")
def real_data():
    """Gives the path of a real trace or a published sample. A test that uses it is marked `real_data`."""

    def path_of(relative):
        if not (SHARED / relative).exists():
            missing(f"needs {relative} in a folder named shared beside the project")
        return SHARED / relative

    return path_of


@pytest.fixture(scope="session")
def services():
    """Kafka and Redis, shared by every test. Each test keeps to its own `prefix`."""
    with ExitStack() as stack:
        try:
            running = stack.enter_context(running_services())
        except NotInstalled as error:
            missing(str(error))
        yield running


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:8]}"
