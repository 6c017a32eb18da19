"""Where fortlift keeps files between runs."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("FORTLIFT_CACHE"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("fortlift")
