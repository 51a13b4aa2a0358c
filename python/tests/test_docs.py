"""Runs each block of Python in the README and the manual, in a folder that has the files that it names."""

from __future__ import annotations

import pathlib
import re
import shutil
from typing import Any

import numpy as np
import pytest
from containers import dicom_of, slide_of
from pictures import files_of, ramp

import j2k

ROOT = pathlib.Path(__file__).resolve().parents[2]
BLOCKS = {
    f"{page.name}-{number}": block
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, block in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("name", BLOCKS)
def test_block(name: str, tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch, request: Any) -> None:
    block = BLOCKS[name]
    code = compile(block, name, "exec")
    if "cuda" in block:
        request.getfixturevalue("cuda")
    modules = {module: pytest.importorskip(module) for module in re.findall(r"^import ([\w.]+)", block, re.M)}
    monkeypatch.chdir(tmp_path)
    tiles = files_of([ramp(256, 256)] * 2)
    for path in "scan.jp2", "archive/a.jp2", "archive/b.jp2":
        pathlib.Path(path).parent.mkdir(exist_ok=True)
        pathlib.Path(path).write_bytes(tiles[0])
    if "j2k.open" in block:
        pathlib.Path("slide.svs").write_bytes(slide_of([ramp(160, 256), ramp(40, 64)]))
        pathlib.Path("series").mkdir()
        pathlib.Path("series/a.dcm").write_bytes(dicom_of([np.zeros((8, 8), np.int16)]))
    if "pydicom" in modules:
        samples = pathlib.Path(modules["pydicom"].__file__).parent / "data" / "test_files"
        shutil.copy(samples / "MR_small_jp2klossless.dcm", "scan.dcm")
    names = {"j2k": j2k, "np": np, "tiles": tiles, "batches": [tiles] * 5}
    if "client" in block:
        names["client"] = request.getfixturevalue("client")
    exec(code, names)
