import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_a_wheel_gets_every_package():
    """An editable install finds a package that is not listed, so nothing else would notice."""
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    source = CHECKOUT / "desktop"
    found = {".".join(path.parent.relative_to(source).parts) for path in source.glob("rolltop/**/*.py")}
    assert set(listed) == found | {"rolltop.resources"}
