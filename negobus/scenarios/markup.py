"""XML as Genius reads it: bare ampersands and missing spaces pass, and no entity is ever declared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from negobus.errors import InputError, check_limit
from negobus.scenarios.reading import MAX_NESTING, too_deep, whole_number

MAX_TAGS = 500_000
"""They are counted before parsing, which would take long over a file of tiny ones."""

MAX_OPENING_TAGS = 150_000
MAX_ATTRIBUTES = 700_000
MAX_WORDS = 1_000_000
MAX_AMPERSANDS = 500_000
MAX_TAG_LENGTH = 200_000
"""The parser keeps hundreds of bytes for each attribute of the tag that it is in."""

_LONG_TAG = re.compile(rf"<[A-Za-z/][^<]{{{MAX_TAG_LENGTH}}}")

# HTML knows many more names than XML does, and would read "Bed&notes" as "Bed¬es".
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});)")


@dataclass(slots=True)
class Element:
    """Tags and the names of attributes are in lower case."""

    tag: str
    attributes: dict[str, str | None]
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def get(self, name: str) -> str | None:
        return self.attributes.get(name)

    def index(self) -> int:
        return whole_number(self.get("index"), f"the index of <{self.tag}>")

    def all(self, tag: str) -> list["Element"]:
        """The direct children with this tag."""
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()


class _Done(Exception):
    """Genius reads no further than the end of the root element."""


class _Builder(HTMLParser):
    def __init__(self, root_only: bool) -> None:
        super().__init__()
        self.root: Element | None = None
        self.open: list[Element] = []
        self._root_only = root_only

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, dict(attrs))
        if self.open:
            self.open[-1].children.append(element)
        else:
            self.root = element
        if self._root_only:
            raise _Done
        self.open.append(element)
        if len(self.open) > MAX_NESTING:
            raise too_deep()

    def handle_endtag(self, tag: str) -> None:
        if not self.open or self.open[-1].tag != tag:
            due = f"</{self.open[-1].tag[:40]}>" if self.open else "an opening tag"
            raise InputError(f"line {self.getpos()[0]}: </{tag[:40]}> stands where {due} is due")
        self.open.pop()
        if not self.open:
            raise _Done

    def handle_data(self, data: str) -> None:
        if self.open and not self.open[-1].text:
            self.open[-1].text = data.strip()

    def handle_decl(self, decl: str) -> None:
        if "<!ENTITY" in decl.upper():
            raise InputError(
                f"line {self.getpos()[0]}: it declares an entity, and entities are never expanded"
            )


def _check_size(text: str, root_only: bool) -> None:
    check_limit(text.count("<"), MAX_TAGS, "tags")
    check_limit(text.count("&"), MAX_AMPERSANDS, "ampersands")
    if _LONG_TAG.search(text):
        raise InputError(f"a tag and its text have over {MAX_TAG_LENGTH:,} characters, which is the limit")
    if not root_only:
        check_limit(text.count("<") - text.count("</"), MAX_OPENING_TAGS, "opening tags")
        check_limit(text.count("="), MAX_ATTRIBUTES, "attributes")
        check_limit(len(text.split(maxsplit=MAX_WORDS)), MAX_WORDS, "or more words")


def parse(text: str, root_only: bool = False) -> Element:
    """The root element; with `root_only`, just its opening tag."""
    _check_size(text, root_only)
    builder = _Builder(root_only)
    try:
        # Without close(), the parser stops at an unfinished tag instead of retrying it at every character.
        builder.feed(_BARE_AMPERSAND.sub("&amp;", text))
    except _Done:
        assert builder.root is not None
        return builder.root
    except AssertionError:
        raise InputError(f"line {builder.getpos()[0]}: a declaration is malformed") from None
    if builder.root is None:
        raise InputError("it holds no XML element")
    raise InputError(f"line {builder.getpos()[0]}: the file ends before </{builder.open[-1].tag[:40]}>")
