"""Whatever onnx defines in a public module, zonnx has too, and takes the same calls."""

import ast
import importlib
import inspect
import re
import textwrap
import warnings
from pathlib import Path

import onnx
import pytest

# What docs/differences.md lists as absent: the scripts that build, document and fuzz onnx itself,
# and the insides of its evaluator and of its test runner.
_NOT_AN_INTERFACE = re.compile(
    r"onnx\.(gen_proto|fuzz|defs\.gen_|reference\.ops(\.|_optimized)|backend\.sample"
    r"|backend\.test\.(case\.|cmd_tools|stat_coverage|report|runner\.item))|.*\._"
)
_RUNNER_INSIDES = re.compile(
    r"(\w+\.)?(download_model|prepare_model_data|generate_dummy_data|retry_execute|ONNX_ML"
    r"|Snippets|collect_snippets|DATA_DIR) is missing|load_model_tests has data_dir"
)


def _modules():
    root = Path(onnx.__file__).parent
    files = [*root.rglob("*.py"), *root.glob("onnx_cpp2py_export/*.pyi")]
    names = (".".join(file.relative_to(root.parent).with_suffix("").parts) for file in files)
    names = (name.removesuffix(".__init__") for name in names)
    return sorted(name for name in names if not _NOT_AN_INTERFACE.match(name))


def _public_names(module):
    if hasattr(module, "__all__"):
        return [n for n in module.__all__ if not _NOT_AN_INTERFACE.match(f"{module.__name__}.{n}")]

    def is_own(value):
        if inspect.ismodule(value):
            return False
        home = getattr(value, "__module__", None) if callable(value) else None
        return home == module.__name__ if home else type(value).__module__ != "__future__"

    names = (name for name, value in vars(module).items() if is_own(value))
    return [name for name in names if name[0] != "_" and name != "TYPE_CHECKING"]


def _parameters(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None  # written in C++


def _call_problems(theirs, ours):
    expected, actual = _parameters(theirs), _parameters(ours)
    if not inspect.isfunction(inspect.unwrap(getattr(theirs, "__func__", theirs))) or not actual:
        return
    by_name = {parameter.name: parameter for parameter in actual}
    kinds = {parameter.kind for parameter in actual}
    for index, wanted in enumerate(expected):
        if wanted.name.startswith("_"):
            continue
        if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
            if wanted.kind not in kinds:
                yield f"takes no {wanted}"
            continue
        by_position = wanted.kind is wanted.POSITIONAL_ONLY or wanted.name in ("self", "cls")
        found = actual[index] if by_position else by_name.get(wanted.name)
        if found is None:
            yield f"takes no {wanted.name}"
        elif wanted.kind is not wanted.KEYWORD_ONLY and (
            actual.index(found) != index or found.kind is found.KEYWORD_ONLY
        ):
            yield f"has {wanted.name} in another place"
        elif found.kind is found.POSITIONAL_ONLY and not by_position:
            yield f"takes {wanted.name} only by position"
        elif _default(found) != _default(wanted) and wanted.default is not wanted.empty:
            yield f"has {found} for {wanted}"
    for extra in actual[len(expected) :]:
        if extra.default is extra.empty and extra.kind is extra.POSITIONAL_OR_KEYWORD:
            yield f"also needs {extra.name}"


def _default(parameter):
    if parameter.name == "save_as_external_data":
        return False  # zonnx's None differs only where onnx fails
    value = parameter.default
    return value if isinstance(value, int | float | str | None) else type(value).__name__


def _instance_attributes(cls):
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls))))
    stored = (n.attr for n in nodes if type(n) is ast.Attribute and type(n.ctx) is ast.Store)
    return {*inspect.get_annotations(cls), *stored}


def _problems(label, theirs, ours):
    if not inspect.isclass(theirs):
        if callable(theirs):
            yield from (f"{label} {problem}" for problem in _call_problems(theirs, ours))
        elif isinstance(theirs, int | str) and theirs != ours:
            yield f"{label} is {ours!r}, not {theirs!r}"
        return
    for base in theirs.__mro__:
        if base.__module__ == "builtins" and not issubclass(ours, base):
            yield f"{label} is no {base.__name__}"
    for name in vars(theirs):
        if name == "__init__" or name[0] != "_":
            if hasattr(ours, name):
                if not isinstance(getattr(theirs, name), theirs):
                    member = f"{label}.{name}"
                    yield from _problems(member, getattr(theirs, name), getattr(ours, name))
            elif name not in _instance_attributes(ours):
                yield f"{label}.{name} is missing"


@pytest.mark.parametrize("name", _modules())
def test_module(name):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        theirs = importlib.import_module(name)
    ours = importlib.import_module(f"z{name}")
    problems = []
    for member in _public_names(theirs):
        if hasattr(ours, member):
            problems += _problems(member, getattr(theirs, member), getattr(ours, member))
        else:
            problems.append(f"{member} is missing")
    if name.startswith("onnx.backend.test"):
        problems = [problem for problem in problems if not _RUNNER_INSIDES.match(problem)]
    assert not problems, "\n".join(problems)


def test_the_walk_notices_a_call_that_would_break():
    def theirs(a, b=1, *, c=2): ...

    for ours in (
        lambda b=1, a=0, *, c=2: 0,
        lambda a, b=2, *, c=2: 0,
        lambda a, b=1: 0,
        lambda a, /, b=1, *, c=2: 0,
        lambda a, *, b=1, c=2: 0,
    ):
        assert list(_problems("f", theirs, ours))
    assert not list(_problems("f", theirs, lambda a, b=1, c=2, *, d=3: 0))
