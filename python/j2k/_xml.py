"""XML boxes as text, without the loss of their bytes or their labels."""

from __future__ import annotations

import codecs
import contextlib
from collections.abc import Iterable
from xml.parsers import expat


class Xml(str):
    """The text of an XML box. encode writes it back as it was, inside the same association boxes.

    data: the box's bytes.
    labels: those of the association boxes around it, the outermost first. GMLJP2 is found by them.
    """

    data: bytes
    labels: tuple[bytes, ...]

    def __new__(cls, document: str | bytes, labels: Iterable[bytes] = ()) -> Xml:
        data = to_bytes(document)
        self = super().__new__(cls, document if isinstance(document, str) else _to_text(data))
        self.data, self.labels = data, tuple(labels)
        return self


def _declared_encoding(document: str | bytes) -> str:
    """The encoding in the document's declaration, if Python has it, and else UTF-8."""
    declared = []
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding)
    # The declaration comes first, so the rest need be neither read nor well formed.
    with contextlib.suppress(expat.ExpatError, LookupError, ValueError):
        parser.Parse(document[:256])
    with contextlib.suppress(LookupError, ValueError):
        if declared and declared[0]:
            "<".encode(declared[0])
            return str(declared[0])
    return "utf-8"


def _to_text(data: bytes) -> str:
    # XML 1.0, 4.3.3: UTF-16 begins with its byte order mark, and needs no declaration.
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if marked else _declared_encoding(data), "replace")
    except ValueError:  # A few of Python's codecs cannot replace.
        return data.decode("utf-8", "replace")


def to_bytes(document: str | bytes) -> bytes:
    """A document's bytes, in the encoding that it declares."""
    if isinstance(document, Xml):
        return document.data
    if isinstance(document, str):
        return document.encode(_declared_encoding(document), "xmlcharrefreplace")
    return document
