import pytest

import planted


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file of that name."""

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return planted.read_matrix(tmp_path / name, **options)

    return read
