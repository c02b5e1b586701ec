"""Asks about a `.git` or `.rolltop` that a sandboxed command has made."""

import asyncio

from rolltop.tools.tool import Call, RefusedError


async def settle_newcomers(call: Call, command: str) -> str:
    """Returns a note for the model on what the user did not want to keep."""
    notes = [await _settle(name, command, call) for name in call.workspace.newcomers.found()]
    return "\n".join(filter(None, notes))


async def _settle(name: str, command: str, call: Call) -> str:
    reason = f"It appeared while this ran. What is in {name} can run programs outside the sandbox."
    try:
        await call.gate.other(f"write:{name}", f"Keep the new {name}?", command, reason)
    except RefusedError as refusal:
        return f"[{await asyncio.to_thread(call.workspace.newcomers.set_aside, name)} {refusal}]"
    return ""
