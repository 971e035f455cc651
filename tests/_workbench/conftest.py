import pytest

from zonnx import ops


@pytest.fixture(autouse=True)
def definitions_are_undone():
    with ops.temporary():
        yield
