import pytest


@pytest.fixture
def write(tmp_path):
    """Save text, with its line ends as they are, and return the path."""

    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
