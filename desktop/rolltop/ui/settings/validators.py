"""Checks what is typed into the settings. Each function returns the value to save, or raises RolltopError."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from msgspec import inspect

from rolltop.core.approvals import RULE_KINDS
from rolltop.core.errors import RolltopError
from rolltop.core.settings import SafetySettings
from rolltop.providers.presets import COMPATIBLE, LOCAL, PRESETS, Preset
from rolltop.store.settings_errors import setting_type

PROVIDERS = {
    "Another server" if preset.name == COMPATIBLE else preset.title: preset
    for preset in sorted(PRESETS.values(), key=lambda preset: (not preset.hosted, preset.name == COMPATIBLE))
    if preset.name != LOCAL
}
CommandWords = Callable[[str, Mapping[str, str]], list[str]]  # of a command line, given the environment
LARGEST = 10**12


def suggestion(typed: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    """Returns " Did you mean …?" with the nearest name, or "" if none is near."""
    spellings = {name.lower(): name for name in names}
    near = get_close_matches(typed.lower(), spellings, 1, cutoff) or [n for n in spellings if typed.lower() in n]
    return f" Did you mean {spellings[near[0]]}?" if near else ""


def provider(typed: str) -> Preset:
    for title, preset in PROVIDERS.items():
        if typed.lower() in (title.lower(), preset.name):
            return preset
    if not typed:
        raise RolltopError("Choose a provider.")
    raise RolltopError(f"There is no provider called “{typed}”.{suggestion(typed, PROVIDERS)}")


@dataclass(frozen=True)
class Number:
    """Reads and writes a number within the bounds of its setting. `scale` is 100 for a share shown in per cent."""

    key: str
    scale: int = 1

    def text(self, value: float) -> str:
        return f"{value * self.scale:,.6f}".rstrip("0").rstrip(".")

    def __call__(self, typed: str) -> float:
        kind = setting_type(self.key)
        whole, text = isinstance(kind, inspect.IntType), re.sub(r"[\s_$%]", "", typed.lower())
        grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
        text = text.replace(",", "" if grouped else ".")  # 2,50 is how much of the world writes 2.50
        try:
            value = round(float(text.removesuffix("k")) * (1000 if text.endswith("k") else 1) / self.scale, 8)
        except ValueError:
            value = math.nan
        least = value > kind.gt if kind.gt is not None else value >= (kind.ge or 0)
        if least and value <= (kind.le or LARGEST) and (value.is_integer() or not whole):
            return int(value) if value.is_integer() else value
        wanted = f"above {self.text(kind.gt)}" if kind.gt is not None else f"from {self.text(kind.ge or 0)}"
        most = f" to {self.text(kind.le)}" if kind.le else ""
        raise RolltopError(f"Give a {'whole ' * whole}number {wanted}{most}.")


def rule(kind: str, typed: str) -> str:
    """Makes a rule of a pattern. A whole rule, as in `shell:make`, keeps its own kind."""
    head, colon, rest = typed.partition(":")
    if colon and head.lower() in RULE_KINDS:
        kind, typed = head.lower(), rest.strip()
    elif colon and head.isalpha() and (near := get_close_matches(head.lower(), RULE_KINDS, 1, 0.75)):
        raise RolltopError(f"There is no kind of rule called “{head}”. Did you mean {near[0]}:{rest}?")
    if not typed:
        raise RolltopError("Say what the rule is for. A * stands for anything.")
    if kind == "port" and typed != "*" and not (typed.isdecimal() and 0 < int(typed[:6]) < 65536):
        raise RolltopError("A port is a number from 1 to 65535.")
    if kind in ("host", "fetch"):
        typed = re.sub(r"^https?://|/$", "", typed.lower())
        if not re.fullmatch(r"[\w.*:\[\]-]+", typed):
            raise RolltopError("Give a host's name alone, such as docs.example.com or *.example.com.")
    return f"{kind}:{typed}"


def folder(typed: str) -> str:
    try:
        path = Path(typed).expanduser()
        if path.is_absolute() and path.is_dir():
            return typed
    except (OSError, RuntimeError, ValueError):
        pass
    raise RolltopError("There is no such folder. Give its whole path, or one that starts with ~.")


def variable(typed: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", typed):
        raise RolltopError("Give the variable's name, such as STRIPE_API_KEY, and not its value.")
    return typed


def doc_command(typed: str) -> str:
    if not re.fullmatch(r"[^\s:]+\s*:\s*\S.*", typed):
        raise RolltopError("Give a language, a colon and a command, as in go: go doc {}")
    return typed


def agent_model(typed: str) -> str:
    if not (found := re.fullmatch(r"[^\s:]+\s*:\s*(\S+)(\s+\S+)*", typed)):
        raise RolltopError("Give a name, a colon and a model, as in haiku: ollama qwen3")
    if found[2] and "://" not in found[1] and (name := found[1].partition(":")[0]) not in PRESETS:
        raise RolltopError(f"There is no provider called “{name}”.{suggestion(name, PRESETS)}")
    return typed


def encoding(typed: str) -> str:
    try:
        return SafetySettings(legacy_encoding=typed).legacy_encoding
    except ValueError:
        common = ("cp1250", "cp1251", "cp1252", "latin-1", "shift_jis", "euc-kr", "gbk", "big5", "koi8-r")
        raise RolltopError(f"There is no encoding called “{typed}”.{suggestion(typed, common)}") from None


def command_line(marks: Sequence[str], words: CommandWords, typed: str) -> str:
    """Checks a command in which `marks`, such as {path}, are filled in."""
    words(typed, {})
    if wrong := next((name for name in re.findall(r"\{\w*\}", typed) if name not in marks), ""):
        raise RolltopError(f"{wrong} stands for nothing. Use {' and '.join(marks)}.")
    return typed


def llama_server(typed: str) -> str:
    from rolltop.providers.local.gpu import server_program

    try:
        server_program(typed)
    except (RolltopError, OSError, RuntimeError, ValueError):
        raise RolltopError("There is no such program. Give the path of llama-server, or of its folder.") from None
    return typed
