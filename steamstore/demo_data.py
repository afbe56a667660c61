"""Where `--demo` keeps its data: apart from real data, and away from every real service."""

import os

from platformdirs import user_data_path

DEMO_COUNTRIES = "US,GB,DE,JP"


def demo_overrides() -> dict[str, str]:
    """Settings for `Config.load`, under which invented products never reach a real server or person."""
    chosen = {
        "STEAMSTORE_DATA_DIR": str(user_data_path("steamstore") / "demo"),
        "STEAMSTORE_COUNTRIES": DEMO_COUNTRIES,
    }
    blanked = ("DATABASE_URL", "REDIS_URL", "RAVENDB_URL", "NOTIFY_URLS", "BACKUP_DIR")
    return {
        **{name: os.environ.get(name, "").strip() or default for name, default in chosen.items()},
        **{f"STEAMSTORE_{name}": "" for name in blanked},
        "STEAMSTORE_DEMO": "true",
    }
