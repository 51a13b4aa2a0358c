"""A dataset made HTJ2K in one call, with the attributes that a plug-in of pydicom cannot change."""

from __future__ import annotations

from typing import Any

import numpy.typing as npt
import pydicom
from pydicom.encaps import encapsulate, encapsulate_extended
from pydicom.multival import MultiValue
from pydicom.pixels import get_decoder
from pydicom.uid import HTJ2K, JPEG2000, UID, HTJ2KLossless, JPEG2000Lossless, generate_uid

from j2k import _arrays, _depths
from j2k._dicom_encoder import keywords_for
from j2k._dicom_frames import SYNTAXES
from j2k._encode import encode

# They describe the fragments of the old Pixel Data.
_STALE = ("ExtendedOffsetTable", "ExtendedOffsetTableLengths", "EncapsulatedPixelDataValueTotalLength")


def _stored_frames(dataset: pydicom.Dataset) -> tuple[npt.NDArray[Any], str]:
    """The samples as (frames, rows, columns, samples), with no colour converted, and what their colours are."""
    if "PixelData" not in dataset:
        raise _arrays.refuse("the dataset has no Pixel Data")
    syntax = getattr(dataset, "file_meta", {}).get("TransferSyntaxUID")
    if not syntax:
        raise _arrays.refuse("the dataset's file_meta names no transfer syntax, so its Pixel Data cannot be read")
    if not syntax.is_little_endian:
        raise _arrays.refuse("the dataset is big-endian, and a compressed one cannot be")
    pixels, said = get_decoder(syntax).as_array(dataset, raw=True)
    frames = pixels.reshape(-1, said["rows"], said["columns"], said["samples_per_pixel"])
    return frames, str(said["photometric_interpretation"])


def _label_for(label: str, samples: int, lossy: bool, mct: bool | None) -> str:
    """PS3.5 8.2.14: the label tells whether RGB is coded through the MCT, and through which."""
    if samples == 1:
        return label
    if label in ("YBR_FULL", "YBR_FULL_422"):  # pydicom has brought the chroma to full size.
        return "YBR_FULL"
    if samples != 3 or label not in ("RGB", "YBR_RCT", "YBR_ICT"):
        raise _arrays.refuse(f"DICOM has no JPEG 2000 for {samples} samples of {label}")
    return "RGB" if mct is False else "YBR_ICT" if lossy else "YBR_RCT"


def _values(dataset: pydicom.Dataset, keyword: str) -> list[Any]:
    value = dataset.get(keyword)
    return list(value) if isinstance(value, MultiValue) else [] if value in (None, "") else [value]


def _record_loss(dataset: pydicom.Dataset, method: str, ratio: float) -> None:
    """PS3.3 C.7.6.1.1.5: the history of loss only grows, and the picture is a new, derived instance."""
    dataset.LossyImageCompression = "01"
    dataset.LossyImageCompressionRatio = [*_values(dataset, "LossyImageCompressionRatio"), f"{ratio:.2f}"]
    dataset.LossyImageCompressionMethod = [*_values(dataset, "LossyImageCompressionMethod"), method]
    if kinds := _values(dataset, "ImageType"):
        dataset.ImageType = ["DERIVED", *kinds[1:]]
    dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = generate_uid()


def compress(dataset: pydicom.Dataset, syntax: str | None = None, **options: Any) -> pydicom.Dataset:
    """Compresses a dataset's frames as one batch, changes it in place, and returns it. A failure leaves it as it was.

    It sets the transfer syntax, the Photometric Interpretation and the Planar Configuration. With a rate, it also
    records the loss, and gives the dataset a new SOP Instance UID. It takes any pixels that pydicom reads.

    syntax: any of the five of JPEG 2000 and HTJ2K. By default HTJ2KLossless, or with a rate HTJ2K.
    options: keywords of j2k.encode, such as quality=90. With mct=False, RGB stays labelled RGB.
    """
    lossy, mct = _depths.is_lossy(options), options.pop("mct", None)
    chosen = UID(syntax or (HTJ2K if lossy else HTJ2KLossless))
    if chosen not in SYNTAXES:
        raise _arrays.refuse(f"{chosen.name} is not a transfer syntax of JPEG 2000 or HTJ2K")
    frames, old_label = _stored_frames(dataset)
    label = _label_for(old_label, frames.shape[3], lossy, mct)
    keywords = keywords_for(frames, chosen, label, dataset.BitsStored, dataset.PixelRepresentation == 1, options)
    files = encode(frames, **{**keywords, "stack": True, "errors": "raise"})

    for keyword in _STALE:
        dataset.pop(keyword, None)
    size = sum(map(len, files))
    if size + 9 * len(files) < 2**32:  # Each fragment has a header of 8 bytes, and may have one of padding.
        dataset.PixelData = encapsulate(files)
    else:
        dataset.PixelData, dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths = encapsulate_extended(files)
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = chosen, label
    if frames.shape[3] > 1:
        dataset.PlanarConfiguration = 0
    if len(files) > 1:
        dataset.NumberOfFrames = len(files)
    if lossy:
        method = "ISO_15444_1" if chosen in (JPEG2000, JPEG2000Lossless) else "ISO_15444_15"
        _record_loss(dataset, method, frames.nbytes / size)
    return dataset
