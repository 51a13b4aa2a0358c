"""What help() shows of the keywords that the calls take as **keywords. Their types are in _options.py."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_BATCH = {
    "backend": '"cuda" or "cpu" insists on one. "auto", the default, takes the GPU unless the CPU would be faster.',
    "context": "A j2k.Context of your own, in place of the shared one.",
    "stream": "The CUDA stream after whose work pixels on a GPU are read or written.",
    "timings": "Times each stage, for Ticket.report().",
    "errors": '"raise" raises the first j2k.Error. "return" puts each one in the place of its item.',
    "limits": 'What a file may ask for in this call, such as {"max_samples": 10**8}.',
}

_PIXELS = {
    "layout": '"interleaved" for (height, width, channels), or "planar" for (channels, height, width).',
    "ycbcr": 'The YCbCr of a video array: "bt601", "bt709" (the default) or "bt2020", with "-full" for full range.',
}

DECODING = {
    **_BATCH,
    **_PIXELS,
    "device": '"cpu" gives NumPy arrays. "cuda" or "cuda:N" gives DeviceArrays.',
    "out": "The array to fill and return. For a batch, a list of arrays, or one whose first axis is the batch.",
    "stack": "Gives a batch as one array, whose first axis is the batch.",
    "region": "(x, y, width, height), in full-resolution pixels from the top-left corner.",
    "size": "(width, height) to resample each region to, from the smallest level and resolution that is large enough.",
    "padded_region": "A region that may reach past the picture, where it is padded.",
    "tile": "One tile, numbered row by row from 0.",
    "reduce": "Halves the width and the height so many times.",
    "layers": "Decodes only the first so many quality layers.",
    "channels": "The numbers of the channels that are wanted, in the order wanted.",
    "allow_truncated": "Gives the best picture that a file which is cut short holds, with a warning.",
    "raw_components": "Gives the stored numbers, with no palette, channel order or colour conversion.",
    "skip_mct": "Leaves out the inverse of the colour transform that the encoder applied.",
    "is_signed": "Reads the samples' bits as signed or unsigned, whatever the file says.",
    "color_space": 'Replaces what the file says, such as "sycc" for YCbCr that it does not name.',
    "coded_ycbcr": 'The file holds this YCbCr, such as "bt709", whatever it says.',
    "dtype": "The array's type. By default, the smallest that holds the samples.",
    "pixel_format": 'Converts to "gray", "rgb", "bgr", "rgba", "bgra", "rgbx" or "bgrx", or to the video formats '
    '"yuv444", "yuv422", "yuv420", "nv12" or "p010".',
    "rescale": "Stretches each channel's range to that of so many unsigned bits, from 1 to 16.",
    "alpha": "The opacity, from 0 to 1, where pixel_format has alpha and the picture has none.",
    "scale": "A float array gets value * scale + offset. One number, or one for each channel.",
    "offset": "See scale.",
    "function": "A function from Context.compile, which is applied to each pixel on the GPU.",
    "parameters": "The bytes of that function's Parameters struct.",
}

ENCODING = {
    **_BATCH,
    **_PIXELS,
    "stack": "The array's first axis is the batch.",
    "depth": "The bits that integers use. By default all, or what a 32-bit host array needs. It rounds floats.",
    "is_signed": "Whether the file's samples are signed. By default, as the array's type is.",
    "has_alpha": "The last channel is opacity. By default it is if there are 2 or 4, and they are not CMYK.",
    "color_space": 'What the channels mean, such as "cmyk". By default, grey or sRGB.',
    "coded_ycbcr": 'The YCbCr that the file is to hold, such as "bt709".',
    "cicp": 'For color_space="cicp": (primaries, transfer, matrix, full_range), as numbered in ITU-T H.273.',
    "lab": 'For color_space="lab": the "range", "offset" and "illuminant", as info() gives them.',
    "pixel_format": 'The order of the array\'s channels, such as "bgr", or a video format, such as "nv12".',
    "scale": "A float array holds value * scale + offset. One number, or one for each channel.",
    "offset": "See scale.",
    "quality": "From 1 to 100, much as in JPEG. With none of the five rates, the file is lossless.",
    "step": "A rate: the quantiser's step, as a share of the range that the depth allows.",
    "bytes": "A rate: the most bytes for the whole file.",
    "bits_per_pixel": "A rate: the most bits for each pixel.",
    "psnr": "A rate, for the classic coder: the smallest file with about this peak signal-to-noise ratio, in dB.",
    "visual_weighting": "Spends fewer bits where the eye is less keen. By default, only with quality.",
    "coder": '"ht" for HTJ2K, which is the default, or "classic".',
    "format": '"jph", "jp2", "jpx" or "codestream". By default, the coder\'s own file format.',
    "preset": '"archive", "dci-2k", "dci-4k" or "dicom-lossless-rpcl".',
    "frame_rate": "Frames a second, from which the cinema presets take their caps on size.",
    "layers": "Classic: the number of quality layers, each of which about doubles the size.",
    "layer_bits_per_pixel": "Classic: the size up to the end of each layer but the last.",
    "block_style": 'Classic: variants of the block coder, such as {"bypass": True}.',
    "refinement": "HT: codes the last bit-plane in passes of its own.",
    "mct": "The multiple component transform, which codes RGB as luma and chroma. By default, where it fits.",
    "levels": "The levels of the wavelet, each of which allows one reduction. By default 5.",
    "block": "The width and height of a code-block. By default (64, 64).",
    "tile": "The width and height of a tile; (0, 0) is one tile.",
    "auto_tile": "False turns off the tiles of 1024 that a large JPH file gets when no tile is given.",
    "auto_tlm": "False leaves out the TLM that those tiles come with.",
    "x0": "The picture's offset on the reference grid.",
    "y0": "See x0.",
    "tile_x0": "The first tile's offset on the reference grid.",
    "tile_y0": "See tile_x0.",
    "precincts": "The width and height of the precincts, from the highest resolution down. The last repeats.",
    "progression": 'The order of the packets: "RPCL" (the default), "LRCP", "RLCP", "PCRL" or "CPRL".',
    "tile_parts": '"one", or a tile-part for each "resolution" or "component".',
    "tlm": "Lists the lengths of the tile-parts, so that a reader can go straight to a tile.",
    "plt": "Lists the lengths of the packets, so that a reader can go straight to a part of a tile.",
    "sop": "Marks the start of each packet.",
    "eph": "Marks the end of each packet header.",
    "comments": "A list of comments, each a str or bytes.",
    "xml": "A list of XML documents, each a str or bytes.",
    "xml_associations": 'For each document, {"labels": [...]}: the labels of the boxes around it.',
    "uuids": "A list of UUID boxes, each (16 bytes, contents).",
    "icc_profile": "The bytes of an ICC profile.",
    "capture_density": "The resolution of the scan as (x, y), in pixels per metre.",
    "display_density": "The resolution at which to show the picture, likewise.",
}

TRANSCODING = {
    **_BATCH,
    "coder": '"ht", which is the default, or "classic".',
    "format": '"jph", "jp2" or "codestream". By default a codestream stays one, and a file gets the coder\'s format.',
    "progression": "The order of the packets. By default, the source's.",
    "tlm": "Whether to list the lengths of the tile-parts. By default, as the source does.",
    "plt": "Whether to list the lengths of the packets. By default, as the source does.",
}


def _type_text(annotation: Any) -> str:
    return str(getattr(annotation, "__forward_arg__", annotation))


def lists_keywords(
    group: Any, meanings: Mapping[str, str], like: Callable[..., Any] | None = None
) -> Callable[[_Function], _Function]:
    """Spells out a function's **keywords, which the TypedDict `group` has, in its signature and its docstring.

    `like` is the function that it passes them on to, if that has named parameters of its own.
    """

    def decorate(function: _Function) -> _Function:
        keyword, named = inspect.Parameter.KEYWORD_ONLY, inspect.signature(like or function).parameters.values()
        parameters = [one for one in named if one.kind != one.VAR_KEYWORD and one.name not in group.__annotations__]
        parameters += [
            inspect.Parameter(name, keyword, default=None, annotation=_type_text(annotation))
            for name, annotation in group.__annotations__.items()
        ]
        lines = [
            textwrap.fill(f"{parameter.name}: {meanings[parameter.name]}", 112, subsequent_indent="    ")
            for parameter in parameters
            if parameter.kind == keyword and parameter.name in meanings
        ]
        vars(function)["__signature__"] = inspect.signature(function).replace(parameters=parameters)
        function.__doc__ = "\n".join(
            [inspect.getdoc(function) or "", "", "None keeps a default, except for errors.", "", *lines]
        )
        return function

    return decorate
