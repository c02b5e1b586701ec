"""Times and amounts in a few words."""

import time


def listed(*facts: str) -> str:
    return " · ".join(filter(None, facts))


def clock(ts: float) -> str:
    then = time.localtime(ts)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%d %b %Y, %H:%M", then)
