"""Operators that are one call in JAX."""

from zonnx._graph.node import Node
from zonnx.codegen._arrays.emitters.linear import normalized_shape
from zonnx.codegen._arrays.emitters.windows import window_of
from zonnx.codegen._arrays.table import ANY, choice, need
from zonnx.codegen._jax.writer import JaxWriter, emits
from zonnx.codegen._python.literals import call, unless

_SAME_NAME = """Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Log Log1p
    Round Sin Sinh Sqrt Tan Tanh"""

emits.templates("float", **{name: f"jnp.{name.lower()}({{0}})" for name in _SAME_NAME.split()})
emits.templates(
    ANY, Abs="abs({0})", Relu="jax.nn.relu({0})", IsNaN="jnp.isnan({0})", Sign="jnp.sign({0})"
)
emits.templates(
    "float",
    Celu="jax.nn.celu({0}, {alpha})",
    Det="jnp.linalg.det({0}.astype(float)).astype({0}.dtype)",
    Elu="jax.nn.elu({0}, {alpha})",
    Erf="lax.erf({0})",
    HardSigmoid="({alpha} * {0} + {beta}).clip(0, 1)",
    HardSwish="jax.nn.hard_swish({0})",
    LeakyRelu="jax.nn.leaky_relu({0}, {alpha})",
    LogSoftmax="jax.nn.log_softmax({0}, axis={axis})",
    Mish="jax.nn.mish({0})",
    Selu="{gamma} * jax.nn.elu({0}, {alpha})",
    Sigmoid="jax.nn.sigmoid({0})",
    Softmax="jax.nn.softmax({0}, axis={axis})",
    Softplus="jax.nn.softplus({0})",
    ThresholdedRelu="jnp.where({0} > {alpha}, {0}, 0)",
)


@emits("Gelu")
def gelu(w: JaxWriter, node: Node) -> str:
    is_approximate = choice(node, "approximate", "none", "tanh") == "tanh"
    return call("jax.nn.gelu", w.tensor(node.inputs[0]), approximate=is_approximate)


@emits("LayerNormalization")
def layer_norm(w: JaxWriter, node: Node) -> str:
    need(len(normalized_shape(w, node)) == 1, "it spans several axes")
    return call("layer_norm", *map(w.tensor, node.inputs), eps=node.config.epsilon)


@emits("Conv", "ConvTranspose")
def convolution(w: JaxWriter, node: Node) -> str:
    window, ones = window_of(w, node), (1,) * len(node.config.kernel_shape or ())
    return call(
        "conv" if node.op_type == "Conv" else "conv_transpose",
        *map(w.tensor, node.inputs),
        strides=unless(window.strides, ones),
        pads=unless(window.pads, [0] * 2 * window.rank),
        dilations=unless(window.dilations, ones),
        groups=unless(node.config.group, 1),
    )
