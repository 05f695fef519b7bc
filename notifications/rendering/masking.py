"""Hides strings that look like credentials. A net for accidents, not a guarantee."""

import re
from functools import lru_cache

MASK = "[masked]"

# Each pattern's first group is kept. Repeats are bounded or possessive, so time stays linear.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)",
        r"(?i)(\bbearer\s{1,5})(?=[\w.~+/=-]{0,200}[\d_.=-]|[a-z]{20})[\w.~+/=-]{8,}+",
        r"(?i)(authorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:basic|token)\s{1,3})[\w+/=.-]++",
        r"(://[^\s/:@]{0,200}:)[^\s/]{1,200}(?=@)",
        r"(hooks\.slack\.com/\w{1,20}/|discord(?:app)?\.com/api/webhooks/)[\w/-]++",
        r"()\b(?:xox[a-z]|xapp)-[\w-]{8,}+",
        r"()\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
        r"()\b(?:gh[pousr]_|github_pat_)\w{16,}+",
        r"()(?<![A-Za-z0-9])sk-[\w-]{16,}+",
        r"()\b(?:[sr]k_(?:live|test)|whsec|rh[thl])_[\w+/=]{10,}+",
        r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]++",
        r"(?i)((?:password|passwd|secret|secret_?access_?key|api[_-]?key|token|\bsig)"
        r"(?:=|[\"']\s{0,3}:\s{0,3}|\s{1,3}=\s{1,3})[\"']?)[^\s\"'&,;]{4,}+",
        r"(?i)((?:password|secret_?access_?key|api[_-]?key):\s{0,3})(?=\S{0,80}\d)\S{8,}+",
    )
]
# Run together, or in a card's usual groups.
_CARD = re.compile(
    r"(?<![^\W_])(?:[2-6]\d{12,18}"
    r"|[2-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![^\W_])"
)
_UUID = re.compile(r"([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})")


def mask(text: str) -> str:
    # In a burst, most fields are the same few short strings.
    return _mask_short(text) if len(text) <= 100 else _mask(text)


def _mask(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{MASK}", text)
    # A UUID's groups can be all digits, and are no card.
    pieces = _UUID.split(text)
    pieces[::2] = [_CARD.sub(_mask_card, piece) for piece in pieces[::2]]
    return "".join(pieces)


_mask_short = lru_cache(1000)(_mask)


def _mask_card(match: re.Match[str]) -> str:
    digits = [int(character) for character in match[0] if character.isdecimal()]
    doubled = sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    passes_luhn = (sum(digits[::-2]) + doubled) % 10 == 0
    return f"[card ending {match[0][-4:]}]" if passes_luhn else match[0]
