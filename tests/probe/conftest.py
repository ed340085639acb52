from tests.oauth.conftest import profile, guarded, site

__all__ = ["profile", "guarded", "site"]
