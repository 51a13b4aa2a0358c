from __future__ import annotations

import contextlib
import functools
import io
import pathlib
import struct
from typing import Any

import numpy as np
import pydicom
import pytest
from pictures import Array, files_of, noise, ramp, same
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.pixels import convert_color_space, get_decoder, pixel_array

import j2k
import j2k.pydicom

# The files that come with pydicom. Its own look-up would try to download those that do not.
SAMPLES = pathlib.Path(pydicom.__file__).parent / "data" / "test_files"
j2k.pydicom.register()


def dataset_of(frames: Array, syntax: uid.UID = uid.HTJ2KLossless, **options: Any) -> pydicom.Dataset:
    dataset = pydicom.Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.NumberOfFrames, dataset.Rows, dataset.Columns = frames.shape[:3]
    dataset.SamplesPerPixel = 3 if frames.ndim == 4 else 1
    dataset.PhotometricInterpretation = "YBR_RCT" if frames.ndim == 4 else "MONOCHROME2"
    dataset.PlanarConfiguration = 0
    dataset.BitsAllocated = frames.itemsize * 8
    dataset.BitsStored = options.get("depth", dataset.BitsAllocated)
    dataset.PixelRepresentation = int(frames.dtype.kind == "i")
    dataset.PixelData = encapsulate(files_of(frames, **{"format": "codestream", **options}), fragments_per_frame=2)
    return dataset


def both_ways(dataset: pydicom.Dataset, expected: Array) -> None:
    same(j2k.pydicom.decode(dataset), expected)
    same(pixel_array(dataset, decoding_plugin="j2k"), expected if len(expected) > 1 else expected[0])


@pytest.mark.parametrize(
    ("syntax", "options"),
    [
        (uid.JPEG2000Lossless, {"coder": "classic"}),
        (uid.JPEG2000, {"coder": "classic"}),
        (uid.HTJ2KLossless, {}),
        (uid.HTJ2KLosslessRPCL, {"preset": "dicom-lossless-rpcl"}),
        (uid.HTJ2K, {}),
    ],
)
def test_each_transfer_syntax(syntax: uid.UID, options: dict[str, Any]) -> None:
    j2k.pydicom.register()
    for frames in noise(3, 10, 12, dtype=np.int16), noise(2, 10, 12, 3):
        both_ways(dataset_of(frames, syntax, **options), frames)


def test_signedness_is_the_datasets() -> None:
    signed = noise(2, 10, 12, dtype=np.int16) >> 3
    unsigned = signed.view(np.uint16) & 0x1FFF
    for stored, meant in (unsigned, signed), (signed, unsigned):
        dataset = dataset_of(stored, depth=13)
        dataset.PixelRepresentation ^= 1
        both_ways(dataset, meant)


def test_samples_have_the_allocated_size() -> None:
    frames = noise(2, 10, 12).astype(np.uint16)
    both_ways(dataset_of(frames, depth=8), frames)


@pytest.mark.parametrize(
    ("label", "coded", "options", "quirk"),
    [
        ("YBR_FULL", "ycbcr", {"mct": False}, None),
        ("YBR_FULL_422", "ycbcr", {"mct": False}, None),
        ("YBR_PARTIAL_422", "limited", {"mct": False}, None),
        ("YBR_FULL", "rgb", {}, "uses the MCT"),
        ("YBR_ICT", "ycbcr", {"mct": False}, "no MCT"),
        ("YBR_RCT", "rgb", {"mct": False, "format": "jph"}, None),
        ("RGB", "ycbcr", {"color_space": "sycc", "format": "jph"}, "no MCT"),
        ("RGB", "rgb", {}, None),
        ("RGB", "rgb", {"mct": False}, None),
    ],
)
def test_colours_become_rgb_once(label: str, coded: str, options: dict[str, Any], quirk: str | None) -> None:
    rgb = np.stack([ramp(16, 16), ramp(16, 16)[::-1]])
    ycbcr = convert_color_space(rgb, "RGB", "YBR_FULL")
    limited = np.rint((ycbcr - np.array([0, 128, 128])) * [219, 224, 224] / 255 + [16, 128, 128]).astype(np.uint8)
    dataset = dataset_of({"rgb": rgb, "ycbcr": ycbcr, "limited": limited}[coded], **options)
    dataset.PhotometricInterpretation = label
    for read in j2k.pydicom.decode, functools.partial(pixel_array, decoding_plugin="j2k"):
        with pytest.warns(j2k.FileWarning, match=quirk) if quirk else contextlib.nullcontext():
            assert np.abs(read(dataset) - rgb.astype(int)).max() <= 3


def test_each_frame_has_its_own_colour_coding() -> None:
    rgb = ramp(16, 16)
    dataset = dataset_of(np.stack([rgb, rgb]))
    plain = files_of([convert_color_space(rgb, "RGB", "YBR_FULL")], format="codestream", mct=False)
    dataset.PixelData = encapsulate([*files_of([rgb], format="codestream"), *plain])
    with pytest.warns(j2k.FileWarning, match="no MCT"):
        both = j2k.pydicom.decode(dataset), pixel_array(dataset, decoding_plugin="j2k")
    assert np.abs(np.stack(both) - rgb.astype(int)).max() <= 2


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_codestream_may_declare_more_bits_than_are_allocated(dtype: Any) -> None:
    frames = noise(2, 10, 12, dtype=dtype)
    for coded in frames.astype(f"{frames.dtype.kind}2"), frames.view(np.uint8).astype(np.uint16):
        dataset = dataset_of(coded)
        dataset.BitsAllocated = dataset.BitsStored = 8
        dataset.PixelRepresentation = int(dtype == np.int8)
        same(pixel_array(dataset, decoding_plugin="j2k"), frames)
        same(j2k.pydicom.decode(dataset), frames.astype(np.int16 if dtype == np.int8 else np.uint8))


def test_components_may_lie_on_a_finer_grid() -> None:
    frames = noise(1, 10, 12)
    dataset, file = dataset_of(frames), bytearray(files_of(frames, format="codestream")[0])
    for at in 8, 24:  # SIZ has the sizes of the grid and of a tile here, and the component's spacing at 43.
        struct.pack_into(">II", file, at, 12 * 3, 10 * 2)
    file[43:45] = 3, 2
    dataset.PixelData = encapsulate([bytes(file)])
    both_ways(dataset, frames)
    same(j2k.pydicom.decode(dataset, region=(2, 3, 10, 4)), frames[:, 3:7, 2:])


@pytest.mark.parametrize("has_table", [True, False])
def test_frames_beyond_the_stated_number_are_kept(has_table: bool) -> None:
    frames = noise(3, 10, 12)
    dataset = dataset_of(frames)
    dataset.PixelData = encapsulate(files_of(frames, format="codestream"), fragments_per_frame=2, has_bot=has_table)
    del dataset.NumberOfFrames
    with pytest.warns(j2k.FileWarning, match="holds 3 frames"):
        same(j2k.pydicom.decode(dataset), frames)
    same(j2k.pydicom.decode(dataset, allow_excess_frames=False), frames[:1])


def test_an_error_stands_in_its_frames_place(tmp_path: pathlib.Path) -> None:
    frames = noise(1, 10, 12)
    good, damaged = dataset_of(frames), dataset_of(frames)
    files = [b"junk", *files_of([frames[0], frames[0, :5]], format="codestream")]
    damaged.PixelData, damaged.NumberOfFrames = encapsulate(files, has_bot=False), 4
    results = j2k.pydicom.decode([damaged, tmp_path / "missing", good], errors="return")
    failures = {result.index: result.code for result in results if isinstance(result, j2k.Error)}
    assert failures == {0: "malformed", 2: "malformed", 3: "truncated", 4: "io_error"}
    same(np.stack([results[1], results[5]]), frames[[0, 0]])
    with pytest.raises(j2k.Error, match=r"^item 1: "):
        j2k.pydicom.decode([good, damaged])


def uncompressed(frames: Array, label: str, bits: int) -> pydicom.Dataset:
    dataset = dataset_of(np.zeros_like(frames, np.uint8))
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.PhotometricInterpretation, dataset.PixelRepresentation = label, int(frames.dtype.kind == "i")
    dataset.BitsAllocated, dataset.BitsStored = frames.itemsize * 8, bits
    dataset.PixelData = frames.tobytes()
    return dataset


def header_of(dataset: pydicom.Dataset) -> j2k.ImageInfo:
    return j2k.info(next(generate_frames(dataset.PixelData)))


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL])
@pytest.mark.parametrize(
    ("label", "dtype", "bits"),
    [
        ("MONOCHROME1", np.uint8, 1),
        ("MONOCHROME2", np.int8, 8),
        ("MONOCHROME2", np.int16, 7),
        ("MONOCHROME2", np.int16, 12),
        ("MONOCHROME2", np.uint32, 24),
        ("MONOCHROME2", np.int32, 31),
        ("PALETTE COLOR", np.uint16, 16),
        ("RGB", np.uint16, 16),
        ("YBR_RCT", np.uint8, 8),
        ("YBR_FULL", np.uint8, 8),
    ],
)
def test_the_encoder_keeps_the_samples(syntax: uid.UID, label: str, dtype: Any, bits: int) -> None:
    words = noise(2, 10, 12, *([3] if label.startswith(("RGB", "YBR")) else []), dtype=dtype)
    unused = words.itemsize * 8 - bits
    frames = words << unused >> unused
    for array in frames, None:  # The dataset's own pixel data has noise in its unused bits.
        dataset = uncompressed(words, label, bits)
        dataset.compress(syntax, array, encoding_plugin="j2k")
        same(pixel_array(dataset, decoding_plugin="j2k", raw=True), frames)
        header = header_of(dataset)
        assert (header.format, header.mct, header.coder == "ht") == (
            "codestream",
            label == "YBR_RCT",
            "HT" in syntax.keyword,
        )
        assert (header.components[0].depth, header.components[0].is_signed) == (bits, frames.dtype.kind == "i")


def test_openjpeg_reads_what_the_encoder_writes() -> None:
    for frames, label, bits in (
        (noise(2, 10, 12, 3), "YBR_RCT", 8),
        (noise(2, 9, 9, dtype=np.int16) >> 4, "MONOCHROME2", 12),
    ):
        dataset = uncompressed(frames, label, bits)
        dataset.compress(uid.JPEG2000Lossless, encoding_plugin="j2k")
        same(pixel_array(dataset, decoding_plugin="pillow"), frames)


def test_the_encoder_takes_32_bits_and_writes_those_that_are_used() -> None:
    frames = noise(2, 4, 4, dtype=np.uint32)
    dataset = uncompressed(frames >> 1, "MONOCHROME2", 32)
    dataset.compress(uid.HTJ2KLossless, encoding_plugin="j2k")
    same(pixel_array(dataset, decoding_plugin="j2k"), frames >> 1)
    same(j2k.pydicom.decode(dataset), (frames >> 1).astype(np.int32))
    frames[1] >>= 4
    dataset = uncompressed(frames, "MONOCHROME2", 32)
    dataset.compress(uid.HTJ2KLossless, encoding_plugin="j2k")
    same(pixel_array(dataset, decoding_plugin="j2k"), frames)
    same(j2k.pydicom.decode(dataset), frames)


def test_the_encoder_reads_planes() -> None:
    frames = noise(2, 10, 12, 3)
    for array in frames, None:
        dataset = uncompressed(frames, "RGB", 8)
        dataset.PixelData, dataset.PlanarConfiguration = frames.transpose(0, 3, 1, 2).tobytes(), 1
        with pytest.warns(j2k.FileWarning, match="Planar Configuration"):
            dataset.compress(uid.HTJ2KLossless, array, encoding_plugin="j2k")
        both_ways(dataset, frames)


@pytest.mark.parametrize(
    ("syntax", "rate", "layers"),
    [
        (uid.JPEG2000, {"j2k_cr": [20, 8]}, 2),
        (uid.JPEG2000, {"j2k_psnr": [45]}, 1),
        (uid.HTJ2K, {"j2k_options": {"quality": 90}}, 1),
    ],
)
def test_the_encoder_takes_a_rate(syntax: uid.UID, rate: dict[str, Any], layers: int) -> None:
    frames = np.stack([ramp(48, 48)] * 2)
    dataset = uncompressed(frames, "YBR_ICT", 8)
    dataset.compress(syntax, encoding_plugin="j2k", **rate)
    header = header_of(dataset)
    assert (header.mct, header.components[0].reversible, header.layers) == (True, False, layers)
    assert np.abs(j2k.pydicom.decode(dataset) - frames.astype(int)).max() < 16
    if "j2k_cr" in rate:
        assert len(next(generate_frames(dataset.PixelData))) <= frames[0].size // 8


@pytest.mark.parametrize(
    ("syntax", "label", "keywords", "message"),
    [
        (uid.HTJ2KLossless, "RGB", {"j2k_options": {"quality": 90}}, "takes no rate"),
        (uid.HTJ2K, "RGB", {"j2k_cr": [10]}, "needs a rate"),
        (uid.JPEG2000, "YBR_ICT", {"j2k_cr": [1]}, "must be lossy"),
        (uid.HTJ2KLossless, "RGB", {"j2k_options": {"mct": True}}, "cannot have 'mct'"),
    ],
)
def test_the_encoder_refuses_what_dicom_forbids(syntax: uid.UID, label: str, keywords: Any, message: str) -> None:
    with pytest.raises(RuntimeError, match=message):
        uncompressed(noise(2, 8, 8, 3), label, 8).compress(syntax, encoding_plugin="j2k", **keywords)


@pytest.mark.filterwarnings("ignore::j2k.FileWarning")
def test_real_files() -> None:
    plain = pydicom.dcmread(SAMPLES / "MR_small.dcm").pixel_array
    both_ways(pydicom.dcmread(SAMPLES / "MR_small_jp2klossless.dcm"), plain[None])
    for name, tolerance in ("J2K_pixelrep_mismatch", 0), ("693_J2KI", 1), ("JPEG2000", 1):
        dataset = pydicom.dcmread(SAMPLES / f"{name}.dcm")
        ours = pixel_array(dataset, decoding_plugin="j2k")
        assert np.abs(ours - pixel_array(dataset, decoding_plugin="pillow").astype(int)).max() <= tolerance, name
        same(j2k.pydicom.decode(SAMPLES / f"{name}.dcm")[0], ours)


def test_a_series_is_one_batch() -> None:
    frames = noise(3, 10, 12, dtype=np.int16)
    series = [dataset_of(frames[:2]), dataset_of(frames[2:])]
    same(j2k.pydicom.decode(series, region=(1, 2, 3, 4)), frames[:, 2:6, 1:4])
    same(j2k.pydicom.decode(series, out=np.empty(frames.shape, np.int32)), frames.astype(np.int32))


def test_a_dataset_that_disagrees_is_refused() -> None:
    for keyword, value, message in ("Rows", 11, "rows"), ("BitsAllocated", 8, "bits"), ("NumberOfFrames", 3, "frames"):
        dataset = dataset_of(noise(2, 10, 12, dtype=np.uint16))
        setattr(dataset, keyword, value)
        with pytest.raises(j2k.Error, match=message):
            j2k.pydicom.decode(dataset)
    with pytest.raises(j2k.Error, match="Explicit VR Little Endian"):
        j2k.pydicom.decode(SAMPLES / "MR_small.dcm")


def test_an_array_of_paths_is_a_series() -> None:
    path = str(SAMPLES / "MR_small_jp2klossless.dcm")
    paths: Any = np.array([path, path])
    same(j2k.pydicom.decode(paths), j2k.pydicom.decode([path, path]))


def test_pixel_array_uses_us(monkeypatch: pytest.MonkeyPatch) -> None:
    frames, decode, calls = noise(2, 10, 12), j2k.decode, []

    def counted(file: bytes, **options: Any) -> Any:
        calls.append(file)
        return decode(file, **options)

    monkeypatch.setattr(j2k, "decode", counted)
    dataset = dataset_of(frames, uid.JPEG2000Lossless, coder="classic")
    assert "pillow" in get_decoder(uid.JPEG2000Lossless).available_plugins
    same(dataset.pixel_array, frames)
    assert len(calls) == 2


def saved(dataset: pydicom.Dataset) -> bytes:
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("CT_small.dcm", "MONOCHROME2"),
        ("MR_small_implicit.dcm", "MONOCHROME2"),
        ("MR_small_jp2klossless.dcm", "MONOCHROME2"),
        pytest.param("rtdose.dcm", "MONOCHROME2", marks=pytest.mark.filterwarnings("ignore:Invalid value for VR")),
        ("examples_palette.dcm", "PALETTE COLOR"),
        ("SC_rgb_rle_2frame.dcm", "YBR_RCT"),
        ("SC_rgb_small_odd.dcm", "YBR_RCT"),
        ("SC_ybr_full_422_uncompressed.dcm", "YBR_FULL"),
    ],
)
def test_one_call_makes_a_lossless_ht_dataset(name: str, label: str) -> None:
    dataset = pydicom.dcmread(SAMPLES / name)
    pixels, instance = dataset.pixel_array, dataset.SOPInstanceUID
    assert j2k.pydicom.compress(dataset) is dataset
    again = pydicom.dcmread(io.BytesIO(saved(dataset)))
    assert (again.file_meta.TransferSyntaxUID, again.PhotometricInterpretation) == (uid.HTJ2KLossless, label)
    assert again.SOPInstanceUID == instance
    same(again.pixel_array, pixels)
    header = j2k.open(saved(dataset)).info()
    assert (header.coder, header.mct) == ("ht", label == "YBR_RCT")


def test_a_lossy_dataset_records_its_loss() -> None:
    dataset = pydicom.dcmread(SAMPLES / "examples_rgb_color.dcm")
    pixels, instance = dataset.pixel_array, dataset.SOPInstanceUID
    for _ in range(2):
        j2k.pydicom.compress(dataset, quality=95)
    again = pydicom.dcmread(io.BytesIO(saved(dataset)))
    assert (again.file_meta.TransferSyntaxUID, again.PhotometricInterpretation) == (uid.HTJ2K, "YBR_ICT")
    assert (again.LossyImageCompression, again.ImageType[0]) == ("01", "DERIVED")
    assert list(again.LossyImageCompressionMethod) == ["ISO_15444_15"] * 2
    assert again.LossyImageCompressionRatio[1] == pytest.approx(pixels.nbytes / len(again.PixelData), rel=0.01)
    assert instance != again.SOPInstanceUID == again.file_meta.MediaStorageSOPInstanceUID
    assert 0 < np.abs(again.pixel_array - pixels.astype(int)).mean() < 4


def test_a_refused_dataset_is_left_as_it_was() -> None:
    dataset = pydicom.dcmread(SAMPLES / "examples_palette.dcm")
    before = saved(dataset)
    cases: list[tuple[Any, dict[str, Any], str]] = [
        (None, {"quality": 90}, "must be lossless"),
        (uid.HTJ2KLosslessRPCL, {"quality": 90}, "takes no rate"),
        (uid.RLELossless, {}, "not a transfer syntax"),
        (None, {"coder": "classic"}, "cannot have"),
        (None, {"levels": 99}, "levels"),
    ]
    for syntax, options, message in cases:
        with pytest.raises(j2k.Error, match=message):
            j2k.pydicom.compress(dataset, syntax, **options)
        assert saved(dataset) == before
