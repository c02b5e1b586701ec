"""The wire for each format, imported when it is first used."""

from rolltop.providers.presets import Preset
from rolltop.providers.wires.chat import ChatWire
from rolltop.providers.wires.wire import Wire


def wire_for(preset: Preset) -> type[Wire]:
    match preset.wire:
        case "chat":
            return ChatWire
        case "messages":
            from rolltop.providers.wires.messages import MessagesWire

            return MessagesWire
        case "responses":
            from rolltop.providers.wires.responses import ResponsesWire

            return ResponsesWire
        case "ollama":
            from rolltop.providers.wires.ollama import OllamaWire

            return OllamaWire
