"""The text that a reader sees in HTML, the text that is hidden, and the links."""

from collections.abc import Mapping

from lxml import etree

from spamspark.ingest.entry import UnreadableError
from spamspark.ingest.visibility import Look, simple_rules, styled

DEEPEST = 5_000
FED_AT_ONCE = 1 << 16

# Any other tag, known or not, leaves a word whole: `fr<b></b>ee`.
BREAKING = frozenset(
    ["address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "div", "dl", "dt", "fieldset", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "img", "input", "li", "main", "nav", "ol", "option", "p", "pre", "section", "table", "td", "textarea", "th", "tr", "ul"]
)
NOT_TEXT = frozenset(["script", "style", "title", "template"])
LINKING = {"a": "href", "area": "href", "form": "action", "img": "src", "iframe": "src"}
GONE = Look(gone=True)


class Page:
    """Collects as lxml's parser reports. It builds no tree, so depth costs nothing."""

    def __init__(self) -> None:
        self.visible: list[str] = []
        self.hidden: list[str] = []
        self.links: list[str] = []
        self.tags: set[str] = set()
        self._sheet: list[str] = []
        self._rules: dict[str, str] = {}
        self._open = [(Look(), self.visible)]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        look, out = self._open[-1]
        if attributes:
            style = attributes.get("style", "")
            if self._rules:
                names = ["." + name for name in attributes.get("class", "").split()]
                names.append("#" + attributes.get("id", ""))
                style = ";".join([*(self._rules.get(name, "") for name in names), style])
            if tag == "font" and "size" in attributes:
                style = "font-size:16px;" + style
            if "hidden" in attributes:
                style = "display:none;" + style
            if style:
                look = styled(look, style)
                out = self.hidden if look.hides else self.visible
        if tag in NOT_TEXT:
            look, out = GONE, self._sheet if tag == "style" else []
        elif out is self.visible:
            self.tags.add(tag)
            if tag in BREAKING:
                out.append("\n")
            if tag in LINKING and (link := attributes.get(LINKING[tag])):
                self.links.append(link.strip())
        elif tag in BREAKING:
            self.hidden.append("\n")
        self._open.append((look, out))
        if len(self._open) > DEEPEST:
            raise UnreadableError(f"HTML nested more than {DEEPEST:,} deep")

    def end(self, tag: str) -> None:
        _, out = self._open.pop() if len(self._open) > 1 else self._open[0]
        if tag in BREAKING:
            out.append("\n")
        elif tag == "style":
            self._rules.update(simple_rules("".join(self._sheet)))
            self._sheet.clear()

    def data(self, text: str) -> None:
        self._open[-1][1].append(text)

    def close(self) -> None:
        pass


def read_html(html: str) -> Page:
    page = Page()
    # Bytes, so that a charset declared inside the page is not applied a second time.
    data = html.replace("\0", "").encode(errors="replace") or b" "
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True, no_network=True)
    for start in range(0, len(data), FED_AT_ONCE):  # lxml raises our error only between feeds
        parser.feed(data[start : start + FED_AT_ONCE])
    parser.close()
    return page
