"""Builds a web page that is one file with no script. It is a tree, so users' text can only ever be text."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Child = Element | str | None


def node(selector: str, /, *children: Child, **attributes: str) -> Element:
    """An element from "tag.class.class"."""
    tag, *classes = selector.split(".")
    element = Element(tag, attributes | ({"class": " ".join(classes)} if classes else {}))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + (child or "")
        else:
            element.text = (element.text or "") + (child or "")
    return element


def table(columns: Sequence[str], rows: Iterable[Sequence[Child]]) -> Element:
    """A column is "Title.class", and its cells get its classes."""
    titles = [column.partition(".")[0] for column in columns]
    classes = [column.removeprefix(title) for column, title in zip(columns, titles, strict=True)]

    def line(tag: str, cells: Sequence[Child]) -> Element:
        return node("tr", *(node(tag + look, cell) for look, cell in zip(classes, cells, strict=True)))

    body = node("tbody", *(line("td", row) for row in rows))
    # The box takes the focus, so that keys can scroll a wide table.
    return node("div.scroll", node("table", node("thead", line("th", titles)), body), tabindex="0")


def document(title: str, style: str, *sections: Child) -> str:
    head = node(
        "head",
        node("meta", charset="utf-8"),
        node("meta", name="viewport", content="width=device-width, initial-scale=1"),
        node("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        node("link", rel="icon", href="data:,"),
        node("title", title),
        node("style", style),
    )
    page = node("html", head, node("body", node("main", *sections)), lang="en")
    html = f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"
    # Control characters are escaped, since the file may be printed in a terminal.
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], html)
