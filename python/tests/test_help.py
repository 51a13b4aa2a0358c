"""What the package tells a newcomer about itself."""

from __future__ import annotations

import inspect
import os
import pydoc
import re
import subprocess
import sys
from typing import Any

import numpy as np
import pytest

import j2k

CALLS = [j2k.decode, j2k.describe, j2k.encode, j2k.transcode, j2k.Container.read]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
def test_help_explains_every_keyword(call: Any) -> None:
    parameters = inspect.signature(call).parameters.values()
    assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters)
    names = {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}
    assert len(names) > 10
    assert names <= set(re.findall(r"^ +(\w+): \S", pydoc.plain(pydoc.render_doc(call)), re.MULTILINE))


def test_the_backends_say_what_they_run_on(backend: Any) -> None:
    report = j2k.backends()[backend]
    assert (report.built_in, report.usable, report.reason) == (True, True, "")
    assert report.device == j2k.default_context(backend).device_name
    assert backend == "cpu" or "sm_" in report.build


def test_the_backends_say_why_the_gpu_is_not_in_use() -> None:
    program = "import j2k; cuda = j2k.backends()['cuda']; print(cuda.usable, cuda.reason)"
    printed = subprocess.check_output([sys.executable, "-c", program], env={**os.environ, "J2K_DEVICE": "x"}, text=True)
    assert printed.startswith('False J2K_DEVICE is "x"')


def test_an_array_that_may_be_a_stack_is_encoded_with_a_warning() -> None:
    for shape in (16, 40, 40), (3, 8, 8), (50, 40, 32):
        with pytest.warns(j2k.FileWarning, match=f"one picture of {shape[2]} channels.*stack=True"):
            assert len(j2k.info(j2k.encode(np.zeros(shape, np.uint8))).components) == shape[2]
    # Any other warning would be an error.
    j2k.encode(np.zeros((16, 40, 40), np.uint8), layout="interleaved")
    j2k.encode(np.zeros((16, 40, 40), np.uint8), stack=True)
    j2k.encode([np.zeros((40, 40, 13), np.uint8), np.zeros((2, 2, 4), np.uint8)])
