import heapq
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal as byte_size

import zonnx
from zonnx._core import ValidationError
from zonnx._storage.external import ModelFolder
from zonnx.cli import _options
from zonnx.cli._costs.display import print_costs
from zonnx.cli._errors import blaming
from zonnx.cli._files import data_files, data_problem, read_model
from zonnx.cli._format import counted, element_type_name, shape_of, text, type_name
from zonnx.cli._inventory import Inventory, Weight
from zonnx.cli._onnxruntime import oldest_release
from zonnx.cli._operator_files import OperatorFiles
from zonnx.cli._output import complain, print_fields, print_json, print_table
from zonnx.cli._progress import progress
from zonnx.cli._shapes import Shapes, parse_shapes

Report = dict[str, Any]


def info(
    path: _options.Model,
    shapes: Shapes = None,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="List the N largest tensors.")] = 5,
    as_json: _options.Json = False,
    _: OperatorFiles = None,
) -> None:
    """Show a model's interface, operators, weights and costs."""
    input_shapes = parse_shapes(shapes)
    model = read_model(path, external_data=False)
    report = _report(path, model, top)
    report["costs"] = _costs(path, model, input_shapes)
    if as_json:
        print_json(report)
    else:
        _print(report)


def _costs(
    path: Path, model: zonnx.ModelProto, shapes: dict[str, list[int | str | None]]
) -> Report | None:
    from zonnx._graph.importer import view
    from zonnx._inference.input_shapes import set_input_shapes
    from zonnx.cli._costs.report import cost_report
    from zonnx.ops._shapes import InferenceError

    try:
        with progress("Inferring shapes"):
            typed = view(model, ModelFolder(path))
            if shapes:
                with blaming(path, ValueError):
                    set_input_shapes(typed.graph, shapes)
            return cost_report(typed)
    except (InferenceError, ValidationError, ValueError, OverflowError) as error:
        complain("warning", f"{path}: its costs are not known: {error}")
        return None


def _report(path: Path, model: zonnx.ModelProto, top: int) -> Report:
    with blaming(path, ValueError):
        inventory = Inventory(model)
    graph = model.graph
    # Old models list every weight as an input too.
    defaulted = {tensor.name for tensor in graph.initializer}
    defaulted.update(sparse.values.name for sparse in graph.sparse_initializer)
    opsets = {text(opset.domain) or "ai.onnx": opset.version for opset in model.opset_import}
    return {
        "file": str(path),
        "graph": text(graph.name),
        "producer": f"{text(model.producer_name)} {text(model.producer_version)}".strip(),
        "ir_version": model.ir_version,
        "opsets": opsets,
        "onnxruntime": oldest_release(model.ir_version, opsets),
        "metadata": {text(entry.key): text(entry.value) for entry in model.metadata_props},
        "inputs": _values(value for value in graph.input if value.name not in defaulted),
        "inputs_with_defaults": _values(value for value in graph.input if value.name in defaulted),
        "outputs": _values(graph.output),
        "nodes": inventory.operators.total(),
        "subgraphs": inventory.subgraphs,
        "functions": len(model.functions),
        "operators": dict(sorted(inventory.operators.items(), key=lambda op: (-op[1], op[0]))),
        **_totals(inventory.weights),
        "types": _totals_by_type(inventory.weights),
        "largest_tensors": [
            {
                "name": weight.name,
                "type": element_type_name(weight.element_type),
                "shape": weight.shape,
                "bytes": weight.size,
            }
            for weight in heapq.nlargest(top, inventory.weights, key=lambda weight: weight.size)
        ],
        "data_files": [
            {"location": location, "tensors": len(tensors), "problem": data_problem(path, tensors)}
            for location, tensors in data_files(model).items()
        ],
    }


def _values(values: Iterable[zonnx.ValueInfoProto]) -> list[Report]:
    return [
        {"name": text(value.name), "type": type_name(value.type), "shape": shape_of(value.type)}
        for value in values
    ]


def _totals(weights: list[Weight]) -> dict[str, int]:
    return {
        "tensors": len(weights),
        "parameters": sum(weight.parameters for weight in weights),
        "bytes": sum(weight.size for weight in weights),
    }


def _totals_by_type(weights: list[Weight]) -> dict[str, dict[str, int]]:
    groups: defaultdict[str, list[Weight]] = defaultdict(list)
    for weight in weights:
        groups[element_type_name(weight.element_type)].append(weight)
    totals = {name: _totals(group) for name, group in groups.items()}
    return dict(sorted(totals.items(), key=lambda item: -item[1]["bytes"]))


def _print(report: Report) -> None:
    nested = [counted(report[f"{x}s"], x) for x in ("subgraph", "function") if report[f"{x}s"]]
    defaults = len(report["inputs_with_defaults"])
    runtime = report["onnxruntime"]
    print_fields(
        {
            "File": report["file"],
            "Graph": report["graph"],
            "Producer": report["producer"],
            "IR version": str(report["ir_version"]),
            "Opsets": ", ".join(f"{name} {version}" for name, version in report["opsets"].items()),
            "onnxruntime": runtime["note"] or f"{runtime['oldest']} or newer",
            "Nodes": f"{report['nodes']:,}" + (f", with {' and '.join(nested)}" if nested else ""),
            "Parameters": f"{report['parameters']:,} ({byte_size(report['bytes'])})",
            "Not listed": f"{counted(defaults, 'input')} with a default value" if defaults else "",
        }
    )
    print_table(["Input", "Type"], ([x["name"], x["type"]] for x in report["inputs"]))
    print_table(["Output", "Type"], ([x["name"], x["type"]] for x in report["outputs"]))
    print_table(["Operator", ">Nodes"], ([op, f"{n:,}"] for op, n in report["operators"].items()))
    print_table(
        ["Type", ">Tensors", ">Parameters", ">Size"],
        (
            [name, f"{x['tensors']:,}", f"{x['parameters']:,}", byte_size(x["bytes"])]
            for name, x in report["types"].items()
        ),
    )
    print_table(
        ["Largest tensors", "Type", ">Size"],
        (
            [x["name"], f"{x['type']}{x['shape']}", byte_size(x["bytes"])]
            for x in report["largest_tensors"]
        ),
    )
    print_table(
        ["Data file", ">Tensors", "State"],
        (
            [x["location"], f"{x['tensors']:,}", x["problem"] or "found"]
            for x in report["data_files"]
        ),
    )
    if report["costs"]:
        print_costs(report["costs"])
