"""Real jobs for packages that are built on onnx: python -m zonnx.dropin jobs.py JOB.

Several of them swallow errors, so each job checks both the graph and onnxruntime's numbers. A job
imports its own package, and writes to the current folder.
"""

import sys
from collections import Counter

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from tests.support.runtime import run_ort

_RANDOM = np.random.default_rng(0)
_X = _RANDOM.standard_normal((3, 32), np.float32)
_PERCEPTRON = """
    <ir_version: 10, opset_import: ["": 18]>
    perceptron (float[N, 32] x) => (float[N, 8] y) {
        doubled = Add(half_bias, half_bias)
        product = MatMul(x, w1)
        shifted = Add(product, doubled)
        same = Identity(shifted)
        hidden = Relu(same)
        unused = Neg(hidden)
        y = MatMul(hidden, w2)
    }
"""
_SPELT_OUT_LAYERS = """
    <ir_version: 8, opset_import: ["": 14]>
    layers (float[N, 32] x) => (float[N, 32] y)
    <float two = {2}, float tiny = {0.00001}, float root = {1.4142135}, float one = {1},
     float half = {0.5}> {
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub(x, mean)
        squares = Pow(centred, two)
        variance = ReduceMean <axes = [-1]> (squares)
        padded = Add(variance, tiny)
        deviation = Sqrt(padded)
        unit = Div(centred, deviation)
        scaled = Mul(unit, scale)
        normal = Add(scaled, bias)
        narrowed = Div(normal, root)
        error = Erf(narrowed)
        gate = Add(error, one)
        gated = Mul(normal, gate)
        y = Mul(gated, half)
    }
"""


def _model(text, **shapes):
    model = onnx.parser.parse_model(text)
    for name, shape in shapes.items():
        weights = _RANDOM.standard_normal(shape, np.float32) / 4
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


PERCEPTRON = _model(_PERCEPTRON, w1=(32, 16), half_bias=16, w2=(16, 8))
(_Y,) = run_ort(PERCEPTRON, {"x": _X})


def _expect(model, counts, y=_Y, *, x=_X, tolerance=1e-5):
    """`counts` gives the number of nodes of some operators."""
    assert type(model).__module__.startswith("zonnx.")
    onnx.checker.check_model(model, full_check=True)
    found = Counter(node.op_type for node in model.graph.node)
    assert {name: found[name] for name in counts} == counts, found
    np.testing.assert_allclose(run_ort(model, {"x": x})[0], y, atol=tolerance)


def dynamic_quantization():
    from onnxruntime.quantization import quant_pre_process, quantize_dynamic

    onnx.save(PERCEPTRON, "in.onnx", save_as_external_data=True)
    quant_pre_process("in.onnx", "ready.onnx", skip_optimization=True)
    quantize_dynamic("ready.onnx", "out.onnx", use_external_data_format=True)
    _expect(onnx.load("out.onnx"), {"MatMulInteger": 2, "MatMul": 0}, tolerance=0.1)


def static_quantization():
    from onnxruntime.quantization import CalibrationDataReader, QuantFormat, quantize_static

    class Reader(CalibrationDataReader):
        feeds = iter([{"x": _X}])

        def get_next(self):
            return next(self.feeds, None)

    onnx.save(PERCEPTRON, "in.onnx")
    quantize_static("in.onnx", "out.onnx", Reader(), quant_format=QuantFormat.QOperator)
    _expect(onnx.load("out.onnx"), {"QLinearMatMul": 2, "MatMul": 0}, tolerance=0.1)


def transformer_optimizer():
    from onnxruntime.transformers.optimizer import optimize_model

    model = _model(_SPELT_OUT_LAYERS, scale=32, bias=32)
    (y,) = run_ort(model, {"x": _X})
    onnx.save(model, "in.onnx")
    optimize_model("in.onnx", "bert", opt_level=0).save_model_to_file("out.onnx")
    fused = onnx.load("out.onnx")
    # It writes onnxruntime's own LayerNormalization, which opset 14 lacks, so no checker applies.
    assert [node.op_type for node in fused.graph.node] == ["LayerNormalization", "Gelu"]
    np.testing.assert_allclose(run_ort(fused, {"x": _X})[0], y, atol=1e-5)


def _torch_export(**options):
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = nn.Unflatten(1, (2, 4, 4)), nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.GELU()
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 32)).eval()
    x = torch.from_numpy(_X)
    torch.onnx.export(network, (x[:2],), "out.onnx", input_names=["x"], **options)
    counts = {"Conv": 1, "BatchNormalization": 0, "Gemm": 1}
    _expect(onnx.load("out.onnx"), counts, network(x).detach().numpy())


def torch_dynamo_export():
    _torch_export(dynamo=True, dynamic_shapes=[{0: "N"}])


def torch_script_export():
    _torch_export(dynamo=False, dynamic_axes={"x": {0: "N"}})


def onnxscript_optimizer():
    import onnxscript.optimizer
    import onnxscript.testing

    optimized = onnxscript.optimizer.optimize(PERCEPTRON)
    _expect(optimized, {"Identity": 0, "Neg": 0})
    assert "doubled" in {tensor.name for tensor in optimized.graph.initializer}

    # It overlooks a default that is spelt out only in what it takes for protobuf's messages.
    onnxscript.testing.assert_onnx_proto_equal(
        onnx.GraphProto(node=[onnx.NodeProto(op_type="Relu", domain="")]),
        onnx.GraphProto(node=[onnx.NodeProto(op_type="Relu")]),
    )


def onnx_ir_passes():
    import onnx_ir
    from onnx_ir.passes import Sequential, common

    onnx.save(PERCEPTRON, "in.onnx", save_as_external_data=True)
    passes = common.RemoveUnusedNodesPass(), common.ShapeInferencePass(), common.CheckerPass()
    onnx_ir.save(Sequential(*passes)(onnx_ir.from_proto(onnx.load("in.onnx"))).model, "out.onnx")
    model = onnx.load("out.onnx")
    _expect(model, {"Neg": 0, "MatMul": 2})
    assert onnx.helper.make_tensor_value_info("hidden", 1, ["N", 16]) in model.graph.value_info


def slimming():
    import onnxslim

    _expect(onnxslim.slim(PERCEPTRON), {"Identity": 0, "Neg": 0, "Add": 1})


def graph_surgery():
    import onnx_graphsurgeon

    graph = onnx_graphsurgeon.import_onnx(PERCEPTRON)
    last = graph.nodes[-1]
    last.inputs[1] = onnx_graphsurgeon.Constant("negated", -last.inputs[1].values)
    model = onnx_graphsurgeon.export_onnx(graph.fold_constants().cleanup(), ir_version=10)
    _expect(model, {"Add": 1, "Neg": 0}, -_Y)


def sklearn_conversion():
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import FloatTensorType
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rows = _RANDOM.standard_normal((40, 32), np.float32)
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(3, random_state=0))
    pipeline.fit(rows, rows[:, 0])
    model = to_onnx(pipeline, initial_types=[("x", FloatTensorType([None, 32]))], target_opset=18)
    _expect(model, {"Scaler": 1, "TreeEnsembleRegressor": 1}, pipeline.predict(_X)[:, None])


def float16_conversion():
    from onnxconverter_common import float16

    model = float16.convert_float_to_float16(PERCEPTRON, keep_io_types=True)
    assert {tensor.data_type for tensor in model.graph.initializer} == {TensorProto.FLOAT16}
    _expect(model, {"Cast": 2}, tolerance=0.01)


def spox_building():
    import spox
    import spox.opset.ai.onnx.v21 as op

    x = spox.argument(spox.Tensor(np.float32, ("N", 32)))
    y = spox.inline(PERCEPTRON)(x=x)["y"]
    # The type shows that the shape was computed, which spox does with the reference evaluator.
    folded = op.reshape(y, op.add(op.const([-1, 1, 2]), op.const([0, 1, 2])))
    assert folded.type.shape[1:] == (2, 4)
    model = spox.build({"x": x}, {"y": folded})
    assert model.opset_import[0].version == 21
    _expect(model, {"MatMul": 2, "Reshape": 1}, _Y.reshape(3, 2, 4))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
