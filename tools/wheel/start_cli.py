#!python
"""Starts the j2k-cli that lies in the package j2k, beside its libraries. It imports nothing slow."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("j2k")
if package is None or package.origin is None:
    sys.exit("j2k-cli: the package j2k is not installed")
# Python ignores these two, and the program would inherit that.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "j2k-cli"), sys.argv)
