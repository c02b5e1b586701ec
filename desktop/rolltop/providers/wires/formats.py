"""The wire for each format."""

from rolltop.providers.wires.chat import ChatWire
from rolltop.providers.wires.messages import MessagesWire
from rolltop.providers.wires.ollama import OllamaWire
from rolltop.providers.wires.responses import ResponsesWire
from rolltop.providers.wires.wire import Wire

WIRES: dict[str, type[Wire]] = {
    "chat": ChatWire,
    "messages": MessagesWire,
    "responses": ResponsesWire,
    "ollama": OllamaWire,
}
