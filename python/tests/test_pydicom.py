from __future__ import annotations

import pathlib
from typing import Any

import numpy as np
import pydicom
import pytest
from pictures import Array, files_of, noise, ramp, same
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space, pixel_array

import j2k
import j2k.pydicom

pytestmark = pytest.mark.filterwarnings("ignore::j2k.FileWarning")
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
    dataset.PixelData = encapsulate(files_of(frames, format="codestream", **options), fragments_per_frame=2)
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


def test_ybr_becomes_rgb_once() -> None:
    rgb = ramp(16, 16)[None]
    for dataset in dataset_of(convert_color_space(rgb, "RGB", "YBR_FULL"), mct=False), dataset_of(rgb):
        dataset.PhotometricInterpretation = "YBR_FULL"
        for pixels in j2k.pydicom.decode(dataset), pixel_array(dataset, decoding_plugin="j2k"):
            assert np.abs(pixels - rgb.astype(int)).max() <= 2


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
