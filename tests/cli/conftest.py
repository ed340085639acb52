import pytest

from tests.support.mock import mock_http


@pytest.fixture(scope="session")
def weather():
    """The URL of a mock server that many tests share."""
    with mock_http() as url:
        yield url
