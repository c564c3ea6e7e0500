import pytest

import planted
from planted.io import coordinates
from planted.io.tables import body


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file of that name."""

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return planted.read_matrix(tmp_path / name, **options)

    return read


@pytest.fixture(params=["short", "long"])
def either_parser(request, monkeypatch):
    """Runs a test again with the parsers that are kept for long files."""
    if request.param == "long":
        monkeypatch.setattr(coordinates, "_WORTH_ARROW_BYTES", 0)
        monkeypatch.setattr(body, "_PLAIN_BYTES", 0)
        monkeypatch.setattr(body, "_PLAIN_WIDTHS", range(1000))
