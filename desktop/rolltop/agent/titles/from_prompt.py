"""Cuts a session's first prompt down to a short title, without a model."""

import re
from functools import lru_cache

from rolltop.store.sessions import SessionRecord

LONGEST, SHORTEST = 48, 16  # characters; a sentence or a clause under the second says too little alone
_LEAD_IN = re.compile(
    r"(?:[#>*-]+ |(?:hi|hey|hello|ok|okay|so|now|thanks|good morning)(?: there)?[,.!:]+ |(?:please|kindly),? "
    r"|(?:can|could|would|will) (?:you|we) |(?:i|we)(?: want| need| would like|['’]d like)(?: you)? to "
    r"|help me (?:to |with )?|let['’]?s |go ahead and )+",
    re.IGNORECASE,
)
_PLACE = re.compile(r"(?<![\w/.:~-])(?:https?:/|@|~)?/?(?:[\w.-]+/){2,}(?=[\w.-]*[^\W\d])")  # all but a path's end
_POLITE_END = re.compile(r"(?<=\w)(?:,? please)?[?.]?$")
_CODE = re.compile(r"`([^`]+)`")
_SENTENCE_END = re.compile(r"(?<=[?？])(?= )|(?<=？)|(?<!e\.g)(?<!i\.e)(?<!etc)(?<!vs)[.!](?: |$)|[。！]| ```")
_CLAUSE_END = re.compile(r"[,;:] |[，；：]| (?:[-–—] |\(|(?:and|but|so|because|since|then|which|while|without) )")
_LOOSE_END = re.compile(r"(?: (?:a|an|the|to|of|in|on|at|for|from|with|by|and|or|is|are|that|when|it|my|our))+$")


@lru_cache(maxsize=1024)
def needs_title(record: SessionRecord) -> bool:
    """Whether a model should title the session: its turn has finished, and its first prompt is too long to serve."""
    return record.outcome == "finished" and not record.title and len(record.prompt) > LONGEST


def title_from(prompt: str) -> str:
    """Returns the request in a prompt of one line, without its greeting and its details. A short one stays as it is."""
    lead_in = _LEAD_IN.match(prompt)
    if not lead_in or " " not in (request := prompt[lead_in.end() :]):
        return _shortened(prompt)
    if request.partition(" ")[0].isalpha() and request[:2].islower():
        request = request[0].upper() + request[1:]
    title = _shortened(request)
    return _POLITE_END.sub("", title) if re.search("you|we", lead_in[0], re.IGNORECASE) else title


def _shortened(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    text = _PLACE.sub("", _CODE.sub(r"\1", text))
    if end := _SENTENCE_END.search(text, SHORTEST):
        text = text[: end.start()]
    if len(text) <= LONGEST:
        return text
    if ends := [end.start() for end in _CLAUSE_END.finditer(text, SHORTEST) if end.start() <= LONGEST]:
        return text[: ends[-1]]
    words = text[:LONGEST].rpartition(" ")[0]
    return (_LOOSE_END.sub("", words) if len(words) >= SHORTEST else text[: LONGEST - 1]) + "…"
