"""Where the tests find reference values and outside data."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason="the outside data in ../shared is absent"
)


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())
