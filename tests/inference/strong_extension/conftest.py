import pytest

from credalnet._inference.strong_extension.small.solver import SmallQuery


@pytest.fixture(autouse=True)
def _general_search(request, monkeypatch):
    """Networks that can be enumerated are small, and would never reach the general search."""
    if request.path.name != "test_small.py":
        monkeypatch.setattr(SmallQuery, "of", lambda *arguments: None)
