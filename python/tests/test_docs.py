"""Runs the Python of the README and the manual, and the recipes' commands, in a folder that has the files they name."""

from __future__ import annotations

import inspect
import json
import os
import pathlib
import re
import shutil
import subprocess
import sysconfig
from typing import Any

import numpy as np
import pytest
from containers import dicom_of, slide_of
from pictures import files_of, ramp, same
from servers import serving

import j2k

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {
    f"{page.name}-{number}": block
    for page in PAGES
    for number, block in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("name", BLOCKS)
def test_block(name: str, tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch, request: Any) -> None:
    block = BLOCKS[name]
    code = compile(block, name, "exec")
    if "cuda" in block:
        request.getfixturevalue("cuda")
    modules = {module: pytest.importorskip(module) for module in re.findall(r"^(?:import|from) ([\w.]+)", block, re.M)}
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
    if "open(url)" not in block:
        exec(code, names)
        return
    with serving(tiles[0]) as server:
        exec(code, names := {"url": server.url})
    same(names["window"], ramp(256, 256)[32:160, 64:192])


@pytest.fixture
def run_recipe(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> Any:
    """Gives a function that runs the commands under a heading, with the j2k-cli that was installed with the package."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    if not shutil.which("j2k-cli"):
        pytest.skip("there is no j2k-cli; only a wheel of tools/make-wheel has one")

    def run(heading: str) -> None:
        section = (ROOT / "docs" / "recipes.md").read_text("utf-8").split(f"## {heading}\n")[1]
        commands = re.findall(r"^```sh\n(.*?)^```", section, re.M | re.S)[0]
        subprocess.run(["bash", "-euo", "pipefail", "-c", commands], stdin=subprocess.DEVNULL, check=True)

    return run


def test_a_reel_reaches_ffmpeg(run_recipe: Any) -> None:
    if not shutil.which("ffmpeg"):
        pytest.skip("there is no ffmpeg")
    frames, raw = np.stack([ramp(48, 64), 255 - ramp(48, 64)]), "-f rawvideo -pix_fmt rgb24"
    make = f"ffmpeg -v error {raw} -s 64x48 -r 24 -i - -c:v jpeg2000 reel.mxf"
    subprocess.run(make.split(), input=frames.tobytes(), check=True)
    run_recipe("A reel into FFmpeg")
    played = np.frombuffer(subprocess.check_output(f"ffmpeg -v error -i reel.mp4 {raw} -".split()), np.uint8)
    assert np.abs(played.reshape(frames.shape) - frames.astype(int)).mean() < 6


def test_an_archive_becomes_ht(run_recipe: Any) -> None:
    pathlib.Path("archive/box").mkdir(parents=True)
    pathlib.Path("archive/box/a.jp2").write_bytes(files_of([ramp(40, 64)], coder="classic", quality=80)[0])
    pathlib.Path("archive/b.svs").write_bytes(slide_of([ramp(40, 64)]))
    for _ in range(2):
        run_recipe("An archive to HTJ2K")
    assert [file["coder"] for file in json.loads(pathlib.Path("ht.json").read_text("utf-8"))] == ["ht", "ht"]
    same(j2k.decode("ht/box/a.jph", backend="cpu"), j2k.decode("archive/box/a.jp2", backend="cpu"))


def test_the_manual_explains_every_keyword() -> None:
    first_cells = re.findall(r"^\|([^|]*)\|", (ROOT / "docs" / "python-keywords.md").read_text("utf-8"), re.M)
    explained = set(re.findall(r"`(\w+)`", "".join(first_cells)))
    for call in j2k.decode, j2k.encode, j2k.transcode, j2k.Container.read:
        parameters = inspect.signature(call).parameters.values()
        assert {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY} <= explained


@pytest.mark.parametrize("page", [ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page: pathlib.Path) -> None:
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
