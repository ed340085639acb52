from tests.oauth.conftest import desk, guarded, site

__all__ = ["desk", "guarded", "site"]
