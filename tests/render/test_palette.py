import pytest
from msgspec.structs import astuple

from rolltop.render.palette import load_palette


def luminance(colour):
    channels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    darker, lighter = sorted([luminance(one), luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def pairs(p):
    """Each ink with every ground that it is drawn on."""
    grounds = [p.background, p.panel, p.surface, p.raised, p.hover, p.selected, p.accent_soft, p.error_soft]
    code = [p.surface, p.background, p.added_soft, p.error_soft, p.added_word, p.removed_word]
    yield from ((ink, ground) for ink in (p.text, p.dim, p.accent, p.pin, p.error, p.added) for ground in grounds)
    yield from ((ink, ground) for ink in (p.text, *astuple(p.syntax)) for ground in code)
    yield from ((ink, p.surface) for ink in p.terminal)
    yield from [(p.on_accent, p.accent), (p.on_accent, p.accent_hover), (p.text, p.selection)]
    yield from [(p.added, p.added_soft), (p.dim, p.added_soft)]


def test_contrast_is_measured_as_wcag_defines_it():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#777777", "#ffffff") == pytest.approx(4.48, abs=0.01)


@pytest.mark.parametrize("shade", ["light", "dark"])
def test_all_text_is_legible_on_its_grounds(shade):
    assert [pair for pair in pairs(load_palette(shade)) if contrast(*pair) < 4.5] == []
