"""In a checkout, load the top-level ``models`` folder as ``credalnet.models``.

An installed wheel has a real ``credalnet/models`` package, which takes precedence over this file.
"""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models import *  # noqa: F403
else:
    _spec = importlib.util.spec_from_file_location(
        __name__, Path(__file__).resolve().parents[1] / "models" / "__init__.py"
    )
    sys.modules[__name__] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[__name__])
