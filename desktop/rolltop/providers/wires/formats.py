"""The wire for each format."""

from rolltop.providers.wires.chat import ChatWire
from rolltop.providers.wires.wire import Wire


def wire_class(name: str) -> type[Wire]:
    return {"chat": ChatWire}[name]
