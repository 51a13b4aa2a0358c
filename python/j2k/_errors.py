"""How failures and quirks are reported."""

from __future__ import annotations

import os
import sys
import warnings
from types import FrameType


class Error(Exception):
    """A failure of a file, an array or the device.

    `code` is a stable word, such as "truncated" or "no_device"; the wording of `message` may change. `index` is the
    item's place in its batch, or None.
    """

    __module__ = "j2k"

    def __init__(self, code: str, message: str, index: int | None = None) -> None:
        super().__init__(code, message, index)
        self.code = code
        self.message = message
        self.index = index
        if message.endswith("neither a JP2 signature nor an SOC marker"):
            self.__notes__ = ["If it is a TIFF slide, a DICOM file or an MXF reel, use j2k.open(file).read()."]

    def __str__(self) -> str:
        return self.message if self.index is None else f"item {self.index}: {self.message}"

    def at(self, index: int | None) -> Error:
        """The same failure, at another place."""
        return Error(self.code, self.message, index)


class FileWarning(UserWarning):
    """A file bends the standard or is cut short and was read all the same, or a new file has a drawback."""

    __module__ = "j2k"


def warn(text: str) -> None:
    """Issues a FileWarning from the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, FileWarning, stacklevel=level)
