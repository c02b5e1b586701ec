"""Decides which hosts a sandboxed command may reach through the proxy."""

import asyncio
from ipaddress import IPv4Address, IPv6Address, ip_address

from rolltop.agent.gate.approver import Approver, refuse_if_denied
from rolltop.agent.gate.rules import Rules
from rolltop.core.approvals import Approval
from rolltop.tools.tool import RefusedError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class HostGate:
    """The hosts of one command. Each is asked about once, however many connections want it."""

    def __init__(self, approver: Approver) -> None:
        self._approver = approver
        self._refusals: dict[str, str] = {}  # by rule; empty for one that was allowed
        self._asking = asyncio.Lock()

    async def check(self, name: str, port: int, command: str, address: str = "") -> None:
        """Checks a name, or with `address` the private address that it leads to, which needs a rule of its own."""
        name = name.lower().strip("[]").rstrip(".")
        target = address or name
        target = str(_address(target) or target)
        aliases = _LOOPBACK if target in _LOOPBACK else (target,)
        for alias in (name, *aliases):
            refuse_if_denied(self._approver.denied.find_host(alias, port), f"connecting to {name}")
        self._approver.may_write()
        private = bool(address) or _is_private(target)
        if self._is_allowed(aliases, port, private):
            return
        # A rule without the port would open every service on this machine.
        place = (f"[{target}]:{port}" if ":" in target else f"{target}:{port}") if _is_loopback(target) else target
        rule = f"host:{place}"
        async with self._asking:
            if rule not in self._refusals and not self._is_allowed(aliases, port, private):
                self._refusals[rule] = await self._ask(place, command, _reason(name, target, private))
        if refusal := self._refusals.get(rule):
            raise RefusedError(refusal)

    def _is_allowed(self, aliases: tuple[str, ...], port: int, private: bool) -> bool:
        return any(self._approver.allowed.find_host(alias, port, wildcards=not private) for alias in aliases)

    async def _ask(self, place: str, command: str, reason: str) -> str:
        rules = (f"host:{place}",) if "*" not in place else ()
        title = f"Let this command reach {place}?"
        try:
            approval = Approval(self._approver.call, title, command, reason, rules=rules, everywhere=bool(rules))
            await self._approver.ask(approval, f"The command tried to reach {place}; that takes a rule host:{place}.")
        except RefusedError as refusal:
            return str(refusal)
        return ""


def loopback_ports(allowed: Rules, denied: Rules) -> set[int]:
    """Returns the ports of this machine that `port:` and `host:` rules open. 0 stands for all that are listened on."""

    def named(rules: Rules) -> set[int]:
        hosts = (pattern.lower().removesuffix(":*") for pattern in rules.patterns("host"))
        prefixes = ("localhost", "127.0.0.1", "[::1]")
        ends = [host.removeprefix(prefix) or ":0" for host in hosts for prefix in prefixes if host.startswith(prefix)]
        numbers = [*rules.patterns("port"), *(end[1:] for end in ends if end.startswith(":"))]
        return {int(number) for number in numbers if number.isdecimal() and int(number) < 1 << 16}

    def is_denied(port: int) -> bool:
        by_host = any(denied.find_host(name, port) for name in _LOOPBACK)
        return by_host or bool(denied.find("port", str(port)) if port else named(denied) or denied.patterns("port"))

    return {port for port in named(allowed) if not is_denied(port)}


def _reason(name: str, target: str, private: bool) -> str:
    if not private:
        return "It stays in the sandbox, and can send this host whatever it can read there."
    where = "this machine" if _is_loopback(target) else "a private network"
    return f"{name} leads to {target}, which is on {where}." if name != target else f"That is on {where}."


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _is_private(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and not address.is_global)
