"""One message that is read by itself, and may turn out unreadable."""

from collections.abc import Callable

from spamspark.ingest.entry import LARGEST_MESSAGE, TOO_LARGE, Entry, Message, UnreadableError


def message_or_reason(entry: Entry, parse: Callable[[], Message]) -> Message:
    known = {"id": entry.name, "source": entry.source, "label": entry.label}
    if entry.size > LARGEST_MESSAGE:
        return known | {"reason": TOO_LARGE}
    try:
        return known | parse()
    except UnreadableError as error:
        return known | {"reason": str(error)}
