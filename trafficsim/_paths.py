"""Where things are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The home of the answer store, converted models and compiled kernels. It may not exist yet."""
    chosen = os.environ.get("TRAFFICSIM_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("trafficsim")
