import pytest

from tests.support.mock import mock_http


@pytest.fixture(scope="package")
def url():
    with mock_http() as address:
        yield address
