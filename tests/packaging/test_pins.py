from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

PINS = Path(__file__).parents[2] / "packaging" / "constraints.txt"
OLDEST = "3.11.0"


def test_the_pins_can_be_installed_on_the_oldest_python():
    """Debian 12 has 3.11.2, and one pin that wants a later one stops the whole set-up there."""
    pins = map(Requirement, PINS.read_text().splitlines()[1:])
    held = {pin.name for pin in pins if not pin.marker or pin.marker.evaluate({"python_full_version": OLDEST})}
    needs = {canonicalize_name(found.name): found.metadata.get("Requires-Python", "") for found in distributions()}
    assert len(held & needs.keys()) > 50
    assert [name for name in held & needs.keys() if OLDEST not in SpecifierSet(needs[name])] == []
