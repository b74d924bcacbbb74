"""The text that a reader sees in HTML, the text that is hidden, and the links."""

from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

from spamspark.ingest.entry import UnreadableError
from spamspark.ingest.visibility import Look, simple_rules, styled

DEEPEST = 5_000
FED_AT_ONCE = 1 << 16
# CSS past these bounds is ignored, which can only make more text count as visible.
LONGEST_SHEET, MOST_RULES, MOST_CLASSES = 1 << 20, 100_000, 50

# Any other tag, known or not, leaves a word whole: `fr<b></b>ee`.
BREAKING = frozenset(
    "address article aside blockquote br button caption center dd div dl dt fieldset footer form "
    "h1 h2 h3 h4 h5 h6 header hr img input li main nav ol option p pre section table td textarea "
    "th tr ul".split()
)
NOT_TEXT = frozenset(["script", "style", "title", "template"])
STYLING = frozenset(["style", "hidden"])
LINKING = {"a": "href", "area": "href", "form": "action", "img": "src", "iframe": "src"}
CODE = Look(gone=True, pixels=-1)  # the look of a script or style sheet, which is not text at all


class Page(NamedTuple):
    visible: str
    hidden: str
    links: list[str]
    tags: set[str]


class _Collector:
    """Takes what lxml's parser reports. It builds no tree, so no depth loses text."""

    def __init__(self) -> None:
        self._pending: list[str] = []  # text since the look last changed
        self.data = self._pending.append
        self._texts: tuple[list[str], list[str]] = [], []  # visible, hidden
        self._links: list[str] = []
        self._tags: set[str] = set()
        self._rules: dict[str, str] = {}
        self._look, self._hides = Look(), False
        self._outer: list[Look] = []

    def _change_to(self, look: Look) -> None:
        if self._look is not CODE:
            self._texts[self._hides].extend(self._pending)
        self._pending.clear()
        self._look, self._hides = look, look.hides

    def _style(self, tag: str, attributes: Mapping[str, str]) -> str:
        """Everything that styles an element, weakest first."""
        style = "display:none;" if "hidden" in attributes else ""
        if tag == "font" and "size" in attributes:
            style += "font-size:16px;"
        if self._rules:
            names = ["." + name for name in attributes.get("class", "").split()[:MOST_CLASSES]]
            names.append("#" + attributes.get("id", ""))
            style += "".join([self._rules.get(name, "") for name in names])
        return style + attributes.get("style", "")

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._outer.append(self._look)
        if len(self._outer) > DEEPEST:
            raise UnreadableError(f"HTML nested more than {DEEPEST:,} deep")
        if tag in NOT_TEXT:
            self._change_to(CODE)
        elif attributes and (self._hides or self._rules or not STYLING.isdisjoint(attributes)):
            style = self._style(tag, attributes)
            if style and self._look is not CODE:
                self._change_to(styled(self._look, style))
        if tag in BREAKING:
            self.data("\n")
        if not self._hides:
            self._tags.add(tag)
            if tag in LINKING and LINKING[tag] in attributes:
                self._links.append(attributes[LINKING[tag]].strip())

    def end(self, tag: str) -> None:
        if tag in BREAKING:
            self.data("\n")
        elif tag == "style" and len(self._rules) < MOST_RULES:
            self._rules.update(simple_rules("".join(self._pending)[:LONGEST_SHEET]))
        if self._outer and (look := self._outer.pop()) is not self._look:
            self._change_to(look)

    def close(self) -> Page:
        self._change_to(Look())
        return Page("".join(self._texts[0]), "".join(self._texts[1]), self._links, self._tags)


def read_html(html: str) -> Page:
    # Bytes, so that a charset declared inside the page is not applied a second time.
    data = html.replace("\0", "").encode(errors="replace") or b" "
    options = {"encoding": "utf-8", "huge_tree": True, "no_network": True}
    parser = etree.HTMLParser(target=_Collector(), **options)
    for start in range(0, len(data), FED_AT_ONCE):  # lxml raises our error only between feeds
        parser.feed(data[start : start + FED_AT_ONCE])
    return parser.close()
