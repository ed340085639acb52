import socket

import pytest

from tests.oauth.support import UserProfile, serve_site
from tests.support.mock import mock_http


@pytest.fixture(scope="session")
def guarded():
    with mock_http("--oauth") as url:
        yield url


@pytest.fixture
def profile(tmp_path):
    return UserProfile(tmp_path)


@pytest.fixture
def site():
    with serve_site() as site:
        yield site


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
