"""Small containers for the tests."""

from __future__ import annotations

import struct

import numpy as np
from pictures import Array, files_of


def codestreams_of(arrays: list[Array], coder: str = "classic") -> list[bytes]:
    return files_of(arrays, format="codestream", coder=coder)


def slide_of(levels: list[Array], tile: int = 32) -> bytes:
    """A tiled TIFF of 8-bit RGB, with a page for each level. Each level has more than one tile."""
    file, link = bytearray(b"II*\0\0\0\0\0"), 4
    for pixels in levels:
        height, width, _ = pixels.shape
        whole = np.pad(pixels, ((0, -height % tile), (0, -width % tile), (0, 0)))
        places = [(y, x) for y in range(0, height, tile) for x in range(0, width, tile)]
        offsets, tiles = [], codestreams_of([whole[y : y + tile, x : x + tile] for y, x in places])
        for codestream in tiles:
            offsets.append(len(file))
            file += codestream + bytes(len(codestream) % 2)
        tags = {256: width, 257: height, 258: 8, 259: 34712, 262: 2, 277: 3, 322: tile, 323: tile}
        entries = [struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items()]
        for tag, values in (324, offsets), (325, list(map(len, tiles))):
            entries.append(struct.pack("<HHII", tag, 4, len(values), len(file)))
            file += struct.pack(f"<{len(values)}I", *values)
        file[link : link + 4] = struct.pack("<I", len(file))
        file += struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
        link = len(file) - 4
    return bytes(file)


def _element(tag: int, kind: bytes, value: bytes | int) -> bytes:
    if isinstance(value, int):
        value = struct.pack("<I" if kind == b"UL" else "<H", value)
    value += (b"\0" if kind == b"UI" else b" ") * (len(value) % 2)
    return struct.pack("<HH2sH", tag >> 16, tag & 0xFFFF, kind, len(value)) + value


def dicom_of(frames: list[Array], position: int = 0) -> bytes:
    """A CT file of signed 16-bit frames. The files of all positions are one series."""
    meta = _element(0x00020010, b"UI", b"1.2.840.10008.1.2.4.90")
    elements: list[tuple[int, bytes, bytes | int]] = [
        (0x00080016, b"UI", b"1.2.840.10008.5.1.4.1.1.2"),
        (0x00080018, b"UI", b"1.2.3.%d" % position),
        (0x0020000E, b"UI", b"1.2.3"),
        (0x00200032, b"DS", b"0\\0\\%d" % position),
        (0x00200037, b"DS", b"1\\0\\0\\0\\1\\0"),
        (0x00280002, b"US", 1),
        (0x00280004, b"CS", b"MONOCHROME2"),
        (0x00280008, b"IS", b"%d" % len(frames)),
        (0x00280010, b"US", frames[0].shape[0]),
        (0x00280011, b"US", frames[0].shape[1]),
        *((0x00280100 + index, b"US", value) for index, value in enumerate((16, 16, 15, 1))),
        (0x00281052, b"DS", b"-1024"),
        (0x00281053, b"DS", b"1"),
    ]
    file = bytes(128) + b"DICM" + _element(0x00020000, b"UL", len(meta)) + meta
    file += b"".join(_element(*element) for element in elements) + b"\xe0\x7f\x10\0OB\0\0\xff\xff\xff\xff"
    for item in [b"", *codestreams_of(frames)]:
        file += b"\xfe\xff\0\xe0" + struct.pack("<I", len(item) + len(item) % 2) + item + bytes(len(item) % 2)
    return file + b"\xfe\xff\xdd\xe0\0\0\0\0"
