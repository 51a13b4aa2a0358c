from __future__ import annotations

import io
import pathlib
from typing import Any

import numpy as np
import pytest
from pictures import files_of, noise, ramp, same
from PIL import Image, ImageCms, ImageFile, Jpeg2KImagePlugin

import j2k
import j2k.pillow

j2k.pillow.register()


def by_pillow(file: bytes) -> Any:
    """Pillow's own plug-in, which uses OpenJPEG."""
    return Jpeg2KImagePlugin.Jpeg2KImageFile(io.BytesIO(file))


def saved(image: Any, name: str, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), name, **options)
    return file.getvalue()


@pytest.mark.parametrize("coder", ["classic", "ht"])
@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (noise(9, 11), {}),
        (noise(9, 11) >> 4, {"depth": 4}),
        (noise(9, 11, dtype=np.uint16) >> 4, {"depth": 12}),
        (noise(9, 11, dtype=np.int16), {}),
        (noise(9, 11, 2), {}),
        (noise(9, 11, 3), {"format": "codestream"}),
        (noise(9, 11, 3, dtype=np.uint16) >> 5, {"depth": 12}),
        (noise(9, 11, 4), {}),
    ],
)
def test_it_opens_what_pillows_own_plugin_would(coder: str, pixels: Any, options: dict[str, Any]) -> None:
    (file,) = files_of([pixels], coder=coder, **options)
    ours, theirs = Image.open(io.BytesIO(file)), by_pillow(file)
    assert type(ours).__module__ == "j2k.pillow"
    assert (ours.mode, ours.size, ours.format) == (theirs.mode, theirs.size, "JPH" if coder == "ht" else "JPEG2000")
    same(np.asarray(ours), np.asarray(theirs))


@pytest.mark.parametrize("name", ["JPEG2000", "JPH"])
@pytest.mark.parametrize("mode", ["L", "I;16", "I", "LA", "RGB", "RGBA", "CMYK"])
def test_each_mode_comes_back(name: str, mode: str) -> None:
    image = Image.fromarray(noise(9, 11, 4)).convert(mode if mode[0] != "I" else "L").convert(mode)
    if mode == "I":
        image = Image.fromarray(noise(9, 11, dtype=np.int32) >> 12)
    again = Image.open(io.BytesIO(saved(image, name)))
    assert (again.mode, again.format, again.tobytes()) == (mode, name, image.tobytes())


def test_names_pick_the_format_and_metadata_is_kept(tmp_path: pathlib.Path) -> None:
    image, profile = Image.fromarray(ramp(40, 50)), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    kinds = {
        "jp2": ("jp2", "classic"),
        "j2k": ("codestream", "classic"),
        "jph": ("jph", "ht"),
        "jhc": ("codestream", "ht"),
    }
    for extension, kind in kinds.items():
        image.save(path := tmp_path / f"a.{extension}")
        assert (j2k.info(path).format, j2k.info(path).coder) == kind
        same(np.asarray(by_pillow(path.read_bytes())), np.asarray(image))
    image.save(path := tmp_path / "b.jph", dpi=(300, 600), comment="déjà", icc_profile=profile)
    with Image.open(path) as again:
        assert again.info == {"dpi": pytest.approx((300, 600)), "comment": b"d\xe9j\xe0", "icc_profile": profile}
        again.reduce = 2
        again.load()
        same(np.asarray(again), j2k.decode(path, reduce=2))
    with Image.open(path) as again:
        again.thumbnail((10, 10))
        assert again.size == (10, 8)


def test_pillows_options_reach_the_file() -> None:
    image = Image.fromarray(noise(64, 96, 3))
    structure = {"tile_size": (48, 64), "offset": (4, 2), "num_resolutions": 3, "codeblock_size": (16, 32), "mct": 0}
    file = saved(image, "JPEG2000", quality_layers=[20, 6], progression="CPRL", plt=True, **structure)
    header, first = j2k.info(file), j2k.info(file).components[0]
    assert (header.layers, header.tile_width, header.x0, header.progression, header.mct) == (2, 48, 4, "CPRL", False)
    assert (first.levels, first.block_width, j2k.codestream_info(file).plt) == (2, 16, True)
    assert 0.9 < len(file) / (64 * 96 * 3 / 6) <= 1
    assert Image.open(io.BytesIO(saved(image, "JPEG2000", quality_layers=[20, 0]))).tobytes() == image.tobytes()
    for options in {"irreversible": True}, {"quality": 90}, {"j2k_options": {"bytes": 5000}, "irreversible": True}:
        assert not j2k.info(saved(image, "JPH", **options)).components[0].reversible


def test_failures_are_those_that_pillows_callers_catch(monkeypatch: pytest.MonkeyPatch) -> None:
    (file,) = files_of([noise(64, 64)], coder="classic", format="codestream")
    with pytest.raises(OSError, match="ends"):
        Image.open(io.BytesIO(file[:30]))
    with pytest.raises(OSError):
        Image.open(io.BytesIO(file[:-900])).load()
    with pytest.raises(OSError, match="5 channels"):
        Image.open(io.BytesIO(files_of([noise(8, 8, 5)])[0]))
    with pytest.raises(OSError, match="uint32"):
        Image.open(io.BytesIO(j2k.encode(np.full((4, 4), 2**31, np.uint32))))
    with pytest.raises(OSError, match="mode P"):
        saved(Image.new("P", (4, 4)), "JPH")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(j2k.FileWarning):
        assert np.asarray(Image.open(io.BytesIO(file[:-900]))).any()
