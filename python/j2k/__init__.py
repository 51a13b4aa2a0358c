"""JPEG 2000 and HTJ2K on the GPU, or on the CPU where there is none.

    pixels = j2k.decode("scan.jp2")
    file = j2k.encode(pixels, quality=90)
    patch = j2k.open("slide.svs").read((4096, 4096, 256, 256))

A list is a batch, and batches are where the speed is. Any threads may call anything here at once; the GIL is released.
j2k.pydicom, j2k.pillow, j2k.numcodecs, j2k.zarr and j2k.dask need their libraries, and are imported by name.
"""

# Python's own Expat must be loaded before _core brings the system's, which may be too old for it.
import pyexpat as _pyexpat  # noqa: F401

from j2k._backends import BackendInfo, backends
from j2k._container import Container, read, submit_read
from j2k._container import open as open  # It is not in __all__, where it would hide the built-in one.
from j2k._context import Context, default_context
from j2k._core import PixelFunction
from j2k._core import version as __version__
from j2k._decode import Request, decode, submit_decode
from j2k._device_array import DeviceArray
from j2k._encode import encode, submit_encode, submit_transcode, transcode
from j2k._errors import Error, FileWarning
from j2k._info import (
    ChannelInfo,
    CodestreamInfo,
    ComponentInfo,
    ImageInfo,
    PictureInfo,
    codestream_info,
    describe,
    info,
)
from j2k._ticket import BatchReport, Ticket
from j2k._xml import Xml

__all__ = [
    "BackendInfo",
    "BatchReport",
    "ChannelInfo",
    "CodestreamInfo",
    "ComponentInfo",
    "Container",
    "Context",
    "DeviceArray",
    "Error",
    "FileWarning",
    "ImageInfo",
    "PictureInfo",
    "PixelFunction",
    "Request",
    "Ticket",
    "Xml",
    "__version__",
    "backends",
    "codestream_info",
    "decode",
    "default_context",
    "describe",
    "encode",
    "info",
    "read",
    "submit_decode",
    "submit_encode",
    "submit_read",
    "submit_transcode",
    "transcode",
]
