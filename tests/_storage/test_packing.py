import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zonnx._storage.packing import pack, unpack


@given(st.sampled_from([2, 4, 6]), st.binary(max_size=40))
def test_packing_is_one_little_endian_number(bits, data):
    codes = [byte % (1 << bits) for byte in data]
    number = sum(code << (bits * index) for index, code in enumerate(codes))
    packed = pack(np.frombuffer(data, np.uint8), bits)
    assert packed.tobytes() == number.to_bytes(-(-len(data) * bits // 8), "little")
    assert unpack(packed, bits, len(data)).tolist() == codes
