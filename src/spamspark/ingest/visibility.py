"""Whether CSS hides an element's text."""

import functools
import re
from typing import NamedTuple

SMALLEST_LEGIBLE_PIXELS = 2.0
LONGEST_REMEMBERED = 1000
LONGEST_RULE = 200  # of the declarations that matter here
_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|opacity|font-size|font|color"
    r"|max-height|height|overflow)\s*+:\s*+([^;!]*+)"
)
_LENGTH = re.compile(r"(?<![\w.])(\d++\.?\d*+|\.\d++)(px|pt|r?em|%|[a-z]*+)")
_PIXELS = {"pt": 4 / 3, "rem": 16.0, "px": 1.0, "": 1.0}
_RELATIVE = {"em": 1.0, "%": 0.01}
_SIMPLE = re.compile(r"[.#][\w-]++")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


class Look(NamedTuple):
    """What an element passes on to its children. They can undo all but `gone`."""

    gone: bool = False
    invisible: bool = False
    transparent: bool = False
    pixels: float = 16.0

    @property
    def hides(self) -> bool:
        return (
            self.gone or self.invisible or self.transparent or self.pixels < SMALLEST_LEGIBLE_PIXELS
        )


def _is_zero(value: str) -> bool:
    length = _LENGTH.match(value)
    return length is not None and float(length[1]) == 0


def _font_pixels(value: str, inherited: float) -> float:
    lengths = (found for found in _LENGTH.finditer(value) if found[2] or float(found[1]) == 0)
    if not (length := next(lengths, None)):
        is_absolute = value.startswith(("small", "medium", "large", "x-", "xx-", "initial"))
        return 16.0 if is_absolute and not value.endswith("er") else inherited
    if length[2] in _RELATIVE:
        return float(length[1]) * _RELATIVE[length[2]] * inherited
    return float(length[1]) * _PIXELS.get(length[2], 16.0)


def styled(parent: Look, style: str) -> Look:
    """The look of an element with these declarations. The last of each kind counts."""
    return (_styled if len(style) < LONGEST_REMEMBERED else _styled.__wrapped__)(parent, style)


@functools.lru_cache(maxsize=4096)
def _styled(parent: Look, style: str) -> Look:
    found = {
        name: value.strip() for name, value in _DECLARATION.findall(_COMMENT.sub("", style.lower()))
    }
    flat = _is_zero(found.get("max-height", "")) or _is_zero(found.get("height", ""))
    gone = found.get("display") == "none" or _is_zero(found.get("opacity", ""))
    size, colour = found.get("font-size") or found.get("font"), found.get("color", "inherit")
    visibility = found.get("visibility", "hidden" if parent.invisible else "visible")
    return Look(
        parent.gone or gone or (flat and found.get("overflow") == "hidden"),
        visibility in ("hidden", "collapse") or (visibility == "inherit" and parent.invisible),
        parent.transparent if colour == "inherit" else colour == "transparent",
        _font_pixels(size, parent.pixels) if size else parent.pixels,
    )


def simple_rules(sheet: str) -> dict[str, str]:
    """Declarations by `.class` or `#id`, for the selectors whose effect is certain.

    What an `@media` block or a longer selector styles may be shown after all, so any class
    that one of them restyles is left out.
    """
    rules: dict[str, str] = {}
    doubtful: set[str] = set()
    depth, selectors = 0, ""
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub("", sheet)):
        if brace == "{":
            depth, selectors = depth + 1, text.replace("<!--", "")
            continue
        declarations = "".join(
            f"{name}:{value};" for name, value in _DECLARATION.findall(text.lower())
        )
        for selector in map(str.strip, selectors.split(",") if declarations else []):
            if depth == 1 and _SIMPLE.fullmatch(selector):
                rules[selector] = (rules.get(selector, "") + declarations[-LONGEST_RULE:])[
                    -LONGEST_RULE:
                ]
            else:
                doubtful.update(_SIMPLE.findall(selector))
        depth, selectors = max(depth - 1, 0), ""
    return {name: rule for name, rule in rules.items() if name not in doubtful}
