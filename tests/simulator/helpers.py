"""The test designs, and ways to break them."""

from pathlib import Path

HERE = Path(__file__).parent
DESIGNS = HERE / "designs"


def edited(directory, name, *edits):
    """A copy of a design, with the first `old` of each (old, new) pair replaced."""
    text = (DESIGNS / f"{name}.mlir").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    path = directory / f"{name}.mlir"
    path.write_text(text)
    return path
