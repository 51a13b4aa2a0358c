"""A video frame as one array: its planes follow each other, in rows as long as those of the luma."""

from __future__ import annotations

from typing import Any

from j2k import _arrays

# The chroma's subsampling across and down.
SUBSAMPLINGS = {"yuv444": (1, 1), "yuv422": (2, 1), "yuv420": (2, 2), "nv12": (2, 2), "p010": (2, 2)}


def geometry_of(place: _arrays.Placement, pixel_format: str, channel: dict[str, Any]) -> dict[str, Any]:
    """The width, height and channels of the picture in an array. `channel` has their depth and sign."""
    dx, dy = SUBSAMPLINGS[pixel_format]
    height, rest = divmod(place.height * dx * dy, dx * dy + 2)
    if place.channels != 1 or rest or place.width % dx or height % dy:
        even = ["", ", with an even width", ", with an even width and height"][dx + dy - 2]
        raise _arrays.refuse(f"an array of {pixel_format} has the shape ({1 + 2 / (dx * dy):g} * height, width){even}")
    if pixel_format in ("yuv422", "yuv420") and place.pitch != place.width * _arrays.item_size(place.type):
        raise _arrays.refuse(f"an array of {pixel_format} must have no gaps between its rows; make a contiguous copy")
    chroma = {**channel, "dx": dx, "dy": dy}
    return {"width": place.width, "height": height, "channels": [channel, chroma, chroma]}
