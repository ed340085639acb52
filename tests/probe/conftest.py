from tests.oauth.conftest import guarded, profile, site

__all__ = ["guarded", "profile", "site"]
