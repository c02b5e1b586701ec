"""The base of every value that is stored or passed between layers."""

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Immutable. Defaults are left out when stored, so a stored field's default must never change."""
