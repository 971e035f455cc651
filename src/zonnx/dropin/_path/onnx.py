"""What `import onnx` finds first in a process that inherits the drop-in's PYTHONPATH."""

import sys

from zonnx.dropin import install

del sys.modules["onnx"]
install()
