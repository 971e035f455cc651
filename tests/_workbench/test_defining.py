import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.single_node import case_of
from zonnx import GraphProto, checker, defs, ops, parser
from zonnx._workbench.gate import findings
from zonnx.reference import ReferenceEvaluator
from zonnx.version_converter import convert_version

X = np.float32([-1, 2])
UNARY = {"inputs": {"x": "float"}, "outputs": {"y": "float"}}


def test_a_signature_is_an_ordinary_schema():
    ops.signature(
        "my.Op",
        since=3,
        inputs={"x": "T", "bias": "T?", "rest": "seq(int64)..."},
        outputs={"y": "bool"},
        attributes={"axis": -1, "pads": [0, 1], "mode": str, "body": GraphProto | None},
        types={"T": ["float", "tensor(double)"]},
    )
    schema = defs.get_schema("Op", 4, "my")
    assert [(p.type_str, p.option.name) for p in schema.inputs] == [
        ("T", "Single"),
        ("T", "Optional"),
        ("seq(tensor(int64))", "Variadic"),
    ]
    assert schema.inputs[0].types == {"tensor(float)", "tensor(double)"}
    assert {name: (a.type.name, a.required) for name, a in schema.attributes.items()} == {
        "axis": ("INT", False),
        "pads": ("INTS", False),
        "mode": ("STRING", True),
        "body": ("GRAPH", False),
    }
    assert schema.attributes["pads"].default_value.ints == [0, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inputs": {"x": "U"}}, "'U' is neither a type constraint nor a type"),
        ({"inputs": ["x"]}, "are given as in"),
        ({"inputs": {"x": "float...", "z": "float"}}, "variadic, but is not the last"),
        ({"outputs": {}}, "no outputs"),
        ({"types": {"T": "float"}}, "stands for a list"),
        ({"types": {"T": ["float32"]}}, "'float32' is neither"),
        ({"attributes": {"a": dict}}, "the attribute 'a' cannot be"),
        ({"attributes": {"a": []}}, "'a'"),
        ({"attributes": {"version": 1}}, "cannot be named 'version'"),
        ({"since": 0}, "versions start at 1"),
    ],
)
def test_a_faulty_signature_is_refused_by_name(change, cause):
    with pytest.raises(defs.SchemaError, match=rf"my\.Op-\d: .*{cause}"):
        ops.signature("my.Op", **UNARY | change)
    assert not defs.has("Op", "my")


def test_a_decorator_without_a_name_is_refused():
    with pytest.raises(TypeError, match="name the operator"):
        ops.kernel(abs)


def test_a_new_version_of_a_standard_operator():
    newest = defs.onnx_opset_version()
    ops.signature("Relu", since=newest + 1, attributes={"cap": float | None})
    ops.kernel("Relu", since=newest + 1)(lambda x, *, cap: x.clip(0, cap))

    @ops.downgrade("Relu", below=newest + 1)
    def clip(op, x, *, cap):
        return None if cap is None else op.Clip(x, op.constant(0, x), op.constant(cap, x))

    model = parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": {newest + 1}]>
        g (float[2] x) => (float[2] y) {{ y = Relu<cap = 1.5>(x) }}"""
    )
    checker.check_model(model, full_check=True)
    older = convert_version(model, 18)
    assert older.graph.node[-1].op_type == "Clip"
    for each in model, older, convert_version(older, newest + 1):
        assert ReferenceEvaluator(each).run(None, {"x": X})[0].tolist() == [0, 1.5]
    assert case_of("Relu", X, opset=14).run()[0].tolist() == [0, 2]


@pytest.mark.parametrize("families_first", [False, True])
def test_a_users_part_wins_whatever_the_order(families_first):
    steps = [
        "from zonnx import ops; ops.kernel('Softmax')(lambda x: -x)",
        "import zonnx.ops._families.softmax",
    ]
    ending = "from zonnx.ops._registry import find; print(find('Softmax', 13).kernel.function(1))"
    script = "\n".join([*steps[:: -1 if families_first else 1], ending])
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "-1\n"


def test_definitions_are_undone_even_after_an_error():
    ranges, relu = defs.C.schema_version_map(), repr(defs.get_schema("Relu"))
    with pytest.raises(KeyError), ops.temporary():
        ops.signature("my.Op", **UNARY)
        ops.signature("Relu", since=14, attributes={"cap": 1.0})
        ops.signature("Abs", since=99)
        ops.kernel("Relu")(lambda x: -x)
        assert case_of("Relu", X).run()[0].tolist() == [1, -2]
        raise KeyError
    assert (defs.C.schema_version_map(), repr(defs.get_schema("Relu"))) == (ranges, relu)
    assert not defs.has("Op", "my")
    assert case_of("Relu", X).run()[0].tolist() == [0, 2]


def test_the_manuals_example_passes_the_gate():
    page = (Path(__file__).parents[2] / "docs" / "operators.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], {})
    assert findings("com.example.Clamp") == []
