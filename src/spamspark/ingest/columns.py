"""Finding the text, label and id among a table's columns, and making messages of its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spamspark.errors import UserError
from spamspark.ingest.entry import KEPT, MESSAGE_SCHEMA, Entry, Request
from spamspark.ingest.labels import read_labels

# The usual names for each role, likeliest first, without case, spaces or punctuation.
USUAL_NAMES = {
    "text": "text message body content sms comment msg messagetext messagebody emailtext emailbody "
    "smstext commenttext textcontent messages comments tweet review teks texto texte pesan "
    "mensaje nachricht v2",
    "label": "label labels class isspam spam spamham hamspam labelnum target category v1 y "
    "emailtype type",
    "id": "id messageid msgid commentid emailid smsid uuid uid",
    "subject": "subject",
    "sender": "sender from author",
    "date": "date timestamp datetime sentat createdat",
    "route": "route relays ip ipaddress senderip sourceip clientip authorip",
}


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def find(names: Sequence[str], wanted: str) -> str | None:
    """The column with this name, written in any way, or at this position, counted from 1."""
    if wanted in names:
        return wanted
    alike = (name for name in names if squeezed(name) == squeezed(wanted) != "")
    at_position = wanted.isdecimal() and 1 <= int(wanted) <= len(names)
    return next(alike, names[int(wanted) - 1] if at_position else None)


def usual(names: Sequence[str], role: str) -> str | None:
    known = {squeezed(name): name for name in reversed(names)}
    return next((known[name] for name in USUAL_NAMES[role].split() if name in known), None)


def partition_values(entry: Entry) -> dict[str, str]:
    """Columns that Spark's `partitionBy` moved into folder names, such as `label=spam/`."""
    found = re.findall(r"(?:^|/)(\w+)=([^/]*)(?=/)", entry.source)
    return {name: unquote(value) for name, value in found if value != "__HIVE_DEFAULT_PARTITION__"}


@dataclass(frozen=True)
class Layout:
    """Which of a file's columns feeds each column that the job asked for."""

    entry: Entry
    request: Request
    roles: dict[str, str]
    own_names: frozenset[str]  # the columns in the file itself, not in its folders' names

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        entry: Entry,
        request: Request,
        guessed: dict[str, str] | None = None,
    ) -> "Layout":
        own_names, names = frozenset(names), list(dict.fromkeys([*names, *partition_values(entry)]))
        listed = f"Its columns are: {', '.join(repr(name[:30]) for name in names[:30])}."
        from_ingest = "mail_features" in names
        roles = {name: name for name in MESSAGE_SCHEMA.names if from_ingest and name in names}
        for role in USUAL_NAMES:
            if chosen := getattr(request.settings, f"{role}_column", None):
                name = find(names, chosen)
                if name is None and (role != "label" or request.labels != "ignored"):
                    raise UserError(f"{entry.source} has no column '{chosen}'. {listed}")
            else:
                name = usual(names, role) or (guessed or {}).get(role)
            roles |= {role: name} if name else {}
        if "text" not in roles and "subject" in roles:
            roles["text"] = roles["subject"]
        if "text" not in request.columns:  # a table of corrections
            if "id" not in roles:
                raise UserError(f"{entry.source} has no id column. {listed}")
            roles["text"] = roles["id"]
        if "text" not in roles:
            raise UserError(f"{entry.source} has no text column. {listed} Use --text-column NAME.")
        if request.labels == "required" and "label" not in roles and entry.label is None:
            raise UserError(
                f"{entry.source} has no label column. {listed} Use --label-column NAME."
            )
        for name in request.keep.names:
            if found := find(names, name) or roles.get(name):
                roles[KEPT + name] = found
            elif name not in MESSAGE_SCHEMA.names:
                raise UserError(f"{entry.source} has no column '{name}' to keep. {listed}")
        wanted = {"id", "text", "subject", *request.schema.names}
        wanted = wanted - {"label"} if request.labels == "ignored" else wanted | {"label"}
        return cls(entry, request, {role: roles[role] for role in wanted & set(roles)}, own_names)

    @property
    def names(self) -> list[str]:
        """The columns to read from the file."""
        return sorted(self.own_names.intersection(self.roles.values()))

    def messages(self, rows: pa.Table, numbers: int | pa.Array) -> pa.Table:
        """`numbers` counts rows from 1: either one for each row, or the first row's."""
        entry, size = self.entry, len(rows)
        for name, value in partition_values(entry).items():
            if name not in rows.column_names:
                rows = rows.append_column(name, pa.repeat(value, size))
        out = {role: rows[name] for role, name in self.roles.items()}
        for role in {"id", "text", "label", "subject", "sender"} & set(out):
            try:
                out[role] = out[role].cast(pa.string())
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise UserError(
                    f"The {role} column '{self.roles[role]}' of {entry.source} holds "
                    f"{out[role].type} values that are not text. Use --{role}-column NAME."
                ) from None
        if "id" not in out or out["id"].null_count or not pc.min(pc.utf8_length(out["id"])).as_py():
            numbers = np.arange(numbers, numbers + size) if isinstance(numbers, int) else numbers
            ids = pc.binary_join_element_wise(entry.name, pa.array(numbers).cast(pa.string()), ":")
            given = pc.not_equal(out["id"], "").fill_null(False) if "id" in out else False
            out["id"] = pc.if_else(given, out.get("id", ids), ids)
        has_own_subject = self.roles.get("subject", self.roles["text"]) != self.roles["text"]
        if has_own_subject and "mail_features" not in self.own_names:  # `ingest` has joined them
            parts = out["subject"].fill_null(""), out["text"].fill_null("")
            out["text"] = pc.binary_join_element_wise(*parts, "\n")
        if "label" in out:
            where = f"the column '{self.roles['label']}' of {entry.source}"
            out["label"] = read_labels(out["label"], self.request.settings.spam_labels, where)
        elif entry.label is not None:
            out["label"] = pa.repeat(pa.scalar(entry.label, pa.int32()), size)
        if "route" in out:
            out["route"] = _as_text(out["route"])
        if "date" in out:
            out["date"] = _dates(out["date"])
        if "source" not in out:
            out["source"] = pa.DictionaryArray.from_arrays(np.zeros(size, np.int8), [entry.source])
        return pa.table(out)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Text, or a list of it as lines. Any other type names no address."""
    if pa.types.is_list(column.type) and pa.types.is_string(column.type.value_type):
        return pc.binary_join(column, "\n")
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return column if is_text or pa.types.is_dictionary(column.type) else pa.nulls(len(column))


def _dates(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Typed dates and ISO 8601 text. `01/02/2024` could be either month, so it stays unknown."""
    import pandas as pd

    kind = MESSAGE_SCHEMA.field("date").type
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return column.cast(kind, safe=False)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return pa.nulls(len(column), kind)
    dates = pd.to_datetime(column.to_pandas(), format="ISO8601", errors="coerce", utc=True)
    return pa.Array.from_pandas(dates).cast(kind, safe=False)
