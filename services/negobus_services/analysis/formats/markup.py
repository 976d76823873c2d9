"""Builds a web page that is one file with no script. It is a tree, so users' text can only ever be text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_BASE_STYLE = Path(__file__).parents[2] / "web" / "static" / "base.css"
"""The monitor's style sheet. It is shared, so that one set of rules makes every page fit its screen."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Control characters, which a terminal would obey if the file were printed, and those that reverse text's direction."""
_VERBATIM = ("pre", "code", "style", "title")
_LONG_NAME = re.compile(r"(\S{25,})")
_AFTER_PUNCTUATION = re.compile(r"(?<=[:_/{])|(?<=[.,])(?!\d)")
_LETTER_REM, _PADDING_REM, _LEAST_REM = 0.6, 1.2, {"wrap": 9, "reason": 9, "stretch": 7}
"""For guessing how wide a column must be. They follow the rules for tables in base.css."""

Child = Element | str | None


def node(selector: str, /, *children: Child, **attributes: str) -> Element:
    """An element from "tag.class.class". A long name in its text, such as a path, may wrap after its punctuation."""
    tag, *classes = selector.split(".")
    element = Element(tag, attributes | ({"class": " ".join(classes)} if classes else {}))
    for child in children if tag in _VERBATIM else _with_breaks(children):
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + (child or "")
        else:
            element.text = (element.text or "") + (child or "")
    return element


def _with_breaks(children: Iterable[Child]) -> Iterator[Child]:
    for child in children:
        if not isinstance(child, str):
            yield child
            continue
        for part in _LONG_NAME.split(child):
            first, *rest = _AFTER_PUNCTUATION.split(part) if _LONG_NAME.fullmatch(part) else [part]
            yield first
            for piece in filter(None, rest):
                yield from (Element("wbr"), piece)


def name_tag(name: str) -> Element:
    """An element for a name that a user chose. A right-to-left name does not reorder the text around it."""
    return node("span.wrap", name)


def table(columns: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    """A column is "Title.class", and its cells get its classes. Where they do not fit, base.css stacks the rows."""
    titles = [column.partition(".")[0] for column in columns]
    classes = [column.removeprefix(title) for column, title in zip(columns, titles, strict=True)]

    def line(tag: str, cells: Sequence[Child]) -> Element:
        parts = zip(titles, classes, cells, strict=True)
        return node("tr", *(node(tag + look, cell, **{"data-title": title}) for title, look, cell in parts))

    head, body = line("th", titles), [line("td", row) for row in rows]
    needs = sum(max(map(_width, column)) for column in zip(head, *body, strict=True))
    grid = node("table", node("thead", head), node("tbody", *body))
    # The box takes the focus, so that keys can scroll a table that is wider than was guessed.
    return node("div.scroll.fitted", grid, tabindex="0", style=f"--needs:{needs:.0f}")


def _width(cell: Element) -> float:
    """About how many rem the cell needs if no word is broken. A page without script cannot measure it."""
    looks, text = cell.get("class", "").split(), " ".join(cell.itertext())
    letters = max(map(len, text.split()), default=0)
    if cell.tag == "td" and ("number" in looks or "range" in looks):
        letters = len(text)
    elif cell.tag == "td" and ("name" in looks or "agent" in looks):
        letters = max(letters, min(len(text), 24))
    return max([letters * _LETTER_REM + _PADDING_REM, *(_LEAST_REM.get(look, 0) for look in looks)])


def card(id: str, title: str, note: str, *body: Child) -> Element:
    return node("section.card", node("header", node("h2", title), node("span.note", note)), *body, id=id)


def document(title: str, style: str, *sections: Child) -> str:
    """`style` follows the rules of base.css."""
    head = node(
        "head",
        node("meta", charset="utf-8"),
        node("meta", name="viewport", content="width=device-width, initial-scale=1"),
        node("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        node("link", rel="icon", href="data:,"),
        node("title", title),
        node("style", _BASE_STYLE.read_text("utf-8"), style),
    )
    page = node("html", head, node("body", node("main", *sections)), lang="en")
    html = f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], html)
