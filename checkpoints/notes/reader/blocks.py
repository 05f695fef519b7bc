"""Markdown as a flat list of blocks, each with its source text.

Only the outermost blocks are parsed. An item's text is parsed again when its inside matters, so
no depth of nesting can reach markdown-it's limit, past which it drops the rest of the text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from checkpoints.notes.reader import signs

# Runhold's own part of a handoff lies between these lines, and is not the agent's note.
OURS_BEGIN, OURS_END = "<!-- runhold:begin -->", "<!-- runhold:end -->"
# A fence of this language holds one passage, to be taken as it is.
QUOTED = "```quoted"
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,40})>")
_HTML = frozenset({"details", "div", "p", "table", "tr", "td", "ul", "ol", "li", "pre", "center"})
_MARKER = re.compile(r" *(?:[-*+]|\d+[.)])(?: {1,4}(?! )|\s|$)")


@dataclass(frozen=True, slots=True)
class Block:
    type: Literal["heading", "paragraph", "item", "code", "quoted", "rule", "open_tag", "close_tag"]
    text: str
    level: int = 0
    marker: str = ""


class _Outermost(StateBlock):
    """Forgets the tokens that nobody reads: a large note has a million of them."""

    def push(self, ttype: str, tag: str, nesting: Literal[-1, 0, 1]) -> Token:
        token = super().push(ttype, tag, nesting)
        if nesting < 0 or token.level > 1:
            self.tokens.pop()
        return token


def _outer_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return (silent or state.level == 0) and rules_block.list_block(state, start, end, silent)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Skip whole lines of comment. One that never closes is text."""
    line = _line(state, start)
    if not line.startswith("<!--") or state.sCount[start] >= state.blkIndent > 0:
        return False
    at = state.bMarks[start] + state.tShift[start]
    closer = OURS_END if line == OURS_BEGIN and at < state.env["last_ours_end"] else "-->"
    # Remembered, or each of many unclosed openers would search to the end.
    closes = state.env["closes"]
    if closes.get(closer, -1) < at:
        found = state.src.find(closer, at)
        stop = len(state.src) if found < 0 else found + len(closer)
        line_end = state.src.find("\n", stop)
        alone = found >= 0 and not state.src[stop : None if line_end < 0 else line_end].strip()
        closes[closer], state.env[closer] = stop, alone
    if not state.env[closer]:
        return False
    if not silent:
        state.line = start + state.src.count("\n", at, closes[closer]) + 1
    return True


def _tag(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    tag = _TAG.fullmatch(_line(state, start))
    if not tag or tag[2] not in state.env["tags"]:
        return False
    if not silent:
        state.push("close_tag" if tag[1] else "open_tag", "", 0).content = tag[2]
        state.line = start + 1
    return True


def _outdented_label(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark would join a `Next:` line or a table to the list item above it."""
    if not silent or state.sCount[start] >= state.blkIndent:
        return False
    line = _line(state, start)
    return line.startswith("|") or signs.label_of(line) is not None


# Link definitions, HTML, quotes and tables stay paragraphs: their rules drop or hide text.
_PARSER = MarkdownIt("zero").enable(["code", "fence", "hr", "list", "heading", "lheading"])
_PARSER.block.ruler.at("list", _outer_list, {"alt": ["paragraph"]})
for _rule in (_comment, _tag, _outdented_label):
    _PARSER.block.ruler.before("heading", _rule.__name__, _rule, {"alt": ["paragraph"]})


def blocks_of(text: str) -> Iterator[Block]:
    env = {
        "tags": {name for closing, name in _TAG.findall(text) if closing} - _HTML,
        "last_ours_end": text.rfind(OURS_END),
        "closes": {},
    }
    state = _Outermost(text + "\n", _PARSER, env, [])
    _PARSER.block.tokenize(state, 0, state.lineMax)
    lines = text.split("\n")
    for token in state.tokens:
        source = lines[slice(*token.map)] if token.map else []
        match token.type:
            case "heading_open":
                yield _heading(token, source)
            case "paragraph_open":
                yield Block("paragraph", "\n".join(source))
            case "list_item_open":
                yield _item(source)
            case "fence" if source[0].strip() == QUOTED:
                quoted = token.content.removesuffix("\n")
                yield Block("quoted", re.sub(r"(?m)^> ?", "", quoted))
            case "fence" | "code_block":
                yield Block("code", "\n".join(source).rstrip())
            case "hr":
                yield Block("rule", "")
            case "open_tag":
                yield Block("open_tag", token.content)
            case "close_tag":
                yield Block("close_tag", token.content)


def _heading(token: Token, source: list[str]) -> Block:
    text = source[0].strip()
    if token.markup.startswith("#"):
        text = text.lstrip("#").strip()
        unclosed = text.rstrip("#")
        text = unclosed.strip() if unclosed.endswith(" ") else text
    elif len(source) > 2 or (token.markup == "-" and re.search(r":\W* \S|[.|]$|.{81}", text)):
        # Text with a rule right below it, which its writer did not mean as a heading.
        return Block("paragraph", "\n".join(source[:-1]))
    return Block("heading", text, int(token.tag[1]))


def _item(source: list[str]) -> Block:
    marker = _MARKER.match(source[0])
    width = marker.end() if marker else 0
    lines = [source[0][width:]]
    for line in source[1:]:
        indent = len(line) - len(line.lstrip(" "))
        lines.append(line[1:] if line.startswith("\t") else line[min(indent, width) :])
    return Block("item", "\n".join(lines).strip(), marker=source[0][:width].strip())
