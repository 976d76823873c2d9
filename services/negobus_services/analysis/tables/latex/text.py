"""Users' text and figures as LaTeX, and how wide they will be."""

import re
import unicodedata

_SPECIAL = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # it and the star would be read as arguments of the line break before them
    "*": "{*}",
    "−": "$-$",
    "×": r"$\times$",
    "€": r"\texteuro{}",
    "£": r"\pounds{}",
    "¥": r"\textyen{}",
}
_LETTERS = "ßæÆøØłŁœŒ–—\u2018\u2019“”"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_NUMBERS = re.compile(r"[-<\d.,%]+(( to |, )[-\d.,%]+)?")
_WIDTHS = {
    char: width
    for chars, width in {
        "il.,:;!'[]|": 0.28,
        "fj -": 0.335,
        "rst()I_": 0.395,
        "cez": 0.445,
        "ago0123456789/$*?J": 0.505,
        "bdhknpquvxyS": 0.556,
        "BEFLPZ": 0.71,
        "wACDGHKNOQRTUVXY=+<>−×&@": 0.785,
        "m%#": 0.835,
    }.items()
    for char in chars
}
_THIN_SPACE = 0.17


def escape(text: str) -> str:
    """A character that pdfLaTeX's own fonts lack is written as its code, such as U+4E2D."""
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, unicodedata.normalize("NFC", text))))


def _character(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    if char.isspace():
        return " "
    if (char.isascii() and char.isprintable()) or char in _LETTERS:
        return char
    if char in _GREEK:
        name = unicodedata.name(char).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.capitalize() if char.isupper() else name.lower()}$"
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[}}U+{ord(char):04X}]"


def figure(text: str, bold: bool = False) -> str:
    """Numbers are set as mathematics, for its minus sign, and an interval in brackets."""
    if text == "-":
        return "--"
    if not _NUMBERS.fullmatch(text):  # it has a unit, which is the user's text
        return rf"\textbf{{{escape(text)}}}" if bold else escape(text)
    text = re.sub(r",(?! )", "{,}", text).replace("%", r"\%").replace("<", "{<}")
    text = f"[{text.replace(' to ', ', ')}]" if " to " in text else text
    return rf"$\mathbf{{{text}}}$" if bold else f"${text}$"


def breakable(text: str, width: float) -> str:
    """Escaped, with places to break its line: after punctuation, and inside any piece that is wider than `width`."""
    pieces = []
    for piece in re.split(r"(?<=[ ,.:/_=(-])(?![ \d])", unicodedata.normalize("NFC", text)):
        parts = [piece] if text_width(piece) <= width else re.split(r"(?<=[a-z])(?=[A-Z])", piece)
        parts = [bit for part in parts for bit in ([part] if text_width(part) <= width else part)]
        pieces.append(r"\-".join(map(escape, parts)))
    return (
        "".join(piece if piece.endswith(" ") else piece + r"\allowbreak{}" for piece in pieces[:-1])
        + pieces[-1]
    )


def text_width(text: str) -> float:
    """In em. It is Computer Modern's or a little more, and the other usual fonts are narrower."""
    return sum(_WIDTHS.get(char) or _other_width(char) for char in unicodedata.normalize("NFC", text))


def figure_width(text: str) -> float:
    """The width in em of what `figure` makes of this text."""
    if not _NUMBERS.fullmatch(text):
        return text_width(text)
    if " to " in text:
        return text_width(f"[{text.replace(' to ', ',').replace('-', '−')}]") + _THIN_SPACE
    return text_width(text.replace("-", "−"))


def _other_width(char: str) -> float:
    return 5.5 if "U+" in _character(char) else 1.05
