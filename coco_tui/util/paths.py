"""Where Coco keeps its files."""

from pathlib import Path

_APPLICATION = "coco-tui"


def data_dir() -> Path:
    import platformdirs

    return platformdirs.user_data_path(_APPLICATION)


def config_dir() -> Path:
    import platformdirs

    return platformdirs.user_config_path(_APPLICATION)


def cache_dir() -> Path:
    import platformdirs

    return platformdirs.user_cache_path(_APPLICATION)


def config_file() -> Path:
    return config_dir() / "config.toml"


def secrets_file() -> Path:
    return data_dir() / "secrets.json"


def default_database() -> Path:
    return data_dir() / "coco.db"
