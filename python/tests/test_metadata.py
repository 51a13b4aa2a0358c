"""What info and describe tell, and how it goes back into encode."""

from __future__ import annotations

import pickle
import re
import typing
from typing import Any

import pytest
from pictures import noise, same

import j2k
from j2k import _options

GRAY = noise(5, 7)
RGB = noise(5, 7, 3)


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("utf-8", "Zürich"),
        ("ISO-8859-1", "Zürich"),
        ("windows-1251", "Київ"),
        ("Shift_JIS", "京都"),
        ("UTF-16", "京都"),
    ],
)
def test_xml_keeps_its_bytes_and_reads_in_its_own_encoding(encoding: str, title: str) -> None:
    text = f'<?xml version="1.0" encoding="{encoding}"?><title>{title}</title>'
    file = j2k.encode(GRAY, xml=[text.encode(encoding)])
    (xml,) = j2k.info(file).xml
    assert (xml, xml.data) == (text, text.encode(encoding))
    assert j2k.encode(GRAY, xml=[pickle.loads(pickle.dumps(xml))]) == file
    assert j2k.encode(GRAY, xml=[text]) == file


@pytest.mark.parametrize("data", [b"<a>\xff</a>\0", b'<?xml version="1.0" encoding="hex"?><a>\xff</a>', b"\xff<a>"])
def test_xml_that_cannot_be_read_is_still_copied(data: bytes) -> None:
    file = j2k.encode(GRAY, xml=[data])
    assert "<a>" in j2k.info(file).xml[0]
    assert j2k.encode(GRAY, xml=j2k.info(file).xml) == file


def test_xml_keeps_its_labels() -> None:
    labels = (b"gml.data\0", b"gml.root-instance\0")
    file = j2k.encode(GRAY, xml=["<a/>", j2k.Xml("<b/>", labels)])
    info = j2k.info(file)
    assert [(xml, xml.labels) for xml in info.xml] == [("<a/>", ()), ("<b/>", labels)]
    assert j2k.encode(GRAY, xml=info.xml, uuids=info.uuids) == file


def test_colours_go_back_as_describe_gives_them() -> None:
    hdr = j2k.encode(RGB, cicp=(9, 16, 0, True))
    picture = j2k.describe(hdr)
    assert picture.color_space == "cicp"
    assert picture.cicp == {"primaries": 9, "transfer": 16, "matrix": 0, "full_range": True}
    assert j2k.encode(j2k.decode(hdr), cicp=picture.cicp) == hdr

    encoding = {"range": [100, 255, 255], "offset": [0, 128, 128], "illuminant": 0x443635}
    assert j2k.describe(j2k.encode(RGB, color_space="lab", lab=encoding)).lab == encoding

    video = j2k.encode(RGB, coded_ycbcr="bt709")
    assert j2k.info(video).ycbcr == "bt709"
    same(j2k.decode(video, raw_components=True), RGB)


def test_giving_tile_or_tlm_replaces_their_defaults() -> None:
    def tiling(**options: Any) -> tuple[int, bool]:
        file = j2k.encode(noise(1, 1025), **options)
        return j2k.info(file).tiles_across, b"\xff\x55" in file[: file.index(b"\xff\x90\0\x0a")]

    assert tiling() == tiling(tile=None, tlm=None) == (2, True)
    assert tiling(tlm=False) == (2, False)
    assert tiling(tile=(0, 0)) == (1, False)


@pytest.mark.parametrize(
    ("keyword", "hint"),
    [
        ("color_space", _options.ColorSpace),
        ("coded_ycbcr", _options.Ycbcr),
        ("format", _options.FileFormat),
        ("pixel_format", _options.PixelFormat),
        ("progression", _options.Progression),
        ("tile_parts", _options.TileParts),
    ],
)
def test_the_types_have_the_words_of_the_library(keyword: str, hint: Any) -> None:
    wrong: dict[str, Any] = {keyword: "?"}
    with pytest.raises(ValueError, match="one of") as refusal:
        j2k.encode(GRAY, **wrong)
    assert set(re.findall(r"'([\w-]+)'", str(refusal.value))) == set(typing.get_args(hint))
