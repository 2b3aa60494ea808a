import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file of a temporary folder, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
