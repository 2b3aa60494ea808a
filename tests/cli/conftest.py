import pytest
from click.testing import CliRunner

from credalnet._cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder. An error that is not reported fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line, catch_exceptions=False)
