"""Times and amounts in a few words."""

import time


def duration(seconds: float) -> str:
    """Nothing for less than a tenth of a second."""
    if seconds < 9.95:
        return f"{seconds:.1f}s" if seconds >= 0.1 else ""
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest}s" if minutes else f"{rest}s"
    return f"{minutes // 60}h {minutes % 60}m"


def amount(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(*facts: str) -> str:
    return " · ".join(filter(None, facts))


def clock(ts: float) -> str:
    then = time.localtime(ts)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%d %b %Y, %H:%M", then)
