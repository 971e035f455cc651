import importlib.metadata
import os
import pickle

import onnx
import pytest

import zonnx.dropin
import zonnx.version
from tests.support.processes import python, under_dropin
from tests.support.weighted import listing, put_model


def test_importing_zonnx_changes_nothing():
    source = "import zonnx.dropin, onnx; print(onnx.ModelProto is zonnx.ModelProto)"
    assert python("-c", source).stdout == "False\n"


def test_install_refuses_after_the_real_onnx():
    with pytest.raises(RuntimeError, match=r"module 'onnx' .* is already imported"):
        zonnx.dropin.install()


def test_each_module_has_two_names_and_runs_once(tmp_path):
    source = """
        import importlib.util, sys
        import onnx.reference.op_run, onnx.onnx_cpp2py_export.defs
        from onnx import *
        from onnx.helper import make_node
        import zonnx.dropin

        before = list(sys.path), list(sys.meta_path)
        zonnx.dropin.install()
        assert before == (sys.path, sys.meta_path) and sys.modules["onnx"] is onnx

        assert ModelProto is zonnx.ModelProto and make_node is zonnx.helper.make_node
        assert checker is onnx.checker is zonnx.checker and "helper" in dir(onnx)
        for name, module in list(sys.modules.items()):
            if name.startswith("onnx."):
                assert module is sys.modules[f"z{name}"] and module.__spec__.name == f"z{name}"
        assert importlib.util.find_spec("onnx") and importlib.util.find_spec("onnx.parser")
        assert not hasattr(onnx, "mapping")
        try:
            import onnx.mapping
        except ModuleNotFoundError as error:
            print(error.name)
    """
    assert under_dropin(tmp_path, source) == "onnx.mapping\n"


def test_the_version_is_that_of_onnx_and_zonnx_keeps_its_own(tmp_path):
    source = """
        import importlib.metadata, onnx.version, zonnx
        print(onnx.__version__, onnx.version.version, importlib.metadata.version("onnx"))
        print(importlib.metadata.metadata("onnx")["Summary"].split(",")[0], zonnx.__version__)
    """
    emulated = importlib.metadata.version("onnx")
    assert under_dropin(tmp_path, source).split() == [*[emulated] * 3, "zonnx", zonnx.__version__]


def test_child_processes_inherit_it(tmp_path):
    source = """
        import multiprocessing, subprocess, sys
        import onnx

        def rename(node):
            node.name = onnx.helper.__name__
            return node

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(rename, [onnx.NodeProto()]).name, flush=True)
            child = "from onnx.helper import make_node; print(type(make_node('', [], [])))"
            subprocess.run([sys.executable, "-c", child], check=True)
    """
    expected = "zonnx.helper\n<class 'zonnx.onnx_ml_pb2.NodeProto'>\n"
    assert under_dropin(tmp_path, source) == expected


def test_it_needs_neither_onnx_nor_protobuf():
    folders = [os.path.dirname(module.__file__) for module in (zonnx, zonnx._core)]
    source = f"""if True:
        import importlib.util, sys
        spec = importlib.util.spec_from_file_location(
            "zonnx", {zonnx.__file__!r}, submodule_search_locations={folders!r})
        sys.modules["zonnx"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["zonnx"])
        assert not importlib.util.find_spec("onnx") and not importlib.util.find_spec("google")
        importlib.import_module("zonnx.dropin").install()
        import onnx.helper
        print(onnx.helper.make_node("Relu", ["x"], ["y"]).op_type)
    """
    assert python("-I", "-S", "-c", source).stdout == "Relu\n"


@pytest.mark.parametrize("target", [["tool/main.py"], ["-m", "tool.main"]])
def test_a_program_sees_what_python_would_show_it(tmp_path, target):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "main.py").write_text(
        "import os, sys\n"
        "print(__name__, __file__, os.path.abspath(sys.argv[0]), sys.argv[1:], sys.path[0])\n"
        "sys.exit(7)"
    )
    arguments = *target, "-m", "--help", "a b"
    plain = python(*arguments, cwd=tmp_path, check=False)
    ours = python("-m", "zonnx.dropin", *arguments, cwd=tmp_path, check=False)
    assert (ours.returncode, ours.stdout) == (7, plain.stdout)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [([], "usage"), (["-m"], "usage"), (["no.py"], "no file 'no.py'"), (["-m", "no"], "no module")],
)
def test_a_bad_command_line_gets_one_line(arguments, problem):
    done = python("-m", "zonnx.dropin", *arguments, check=False)
    assert done.returncode == 2 and problem in done.stderr and done.stderr.count("\n") == 1


def test_pickles_made_with_onnx_load(tmp_path):
    messages = [
        onnx.ModelProto(producer_name="p"),
        onnx.SequenceProto(name="s"),
        onnx.TensorShapeProto.Dimension(dim_param="N"),
    ]
    (tmp_path / "old.pickle").write_bytes(pickle.dumps(messages))
    source = """
        import pickle, zonnx
        from google.protobuf.descriptor_pb2 import DescriptorProto

        assert pickle.load(open("old.pickle", "rb")) == [
            zonnx.ModelProto(producer_name="p"),
            zonnx.SequenceProto(name="s"),
            zonnx.TensorShapeProto.Dimension(dim_param="N"),
        ]
        print(pickle.loads(pickle.dumps(DescriptorProto.ReservedRange(start=3))).start)
    """
    assert under_dropin(tmp_path, source) == "3\n"


def test_protobuf_s_classes_match_messages_and_errors(tmp_path):
    source = """
        import onnx, pytest
        from google.protobuf import json_format, message, text_format

        model = onnx.ModelProto(ir_version=3)
        assert isinstance(model.graph, message.Message) and "graph" in dir(model)
        assert model != onnx.ModelProto() and model == onnx.ModelProto(ir_version=3)
        errors = {
            "protobuf": message.DecodeError,
            "json": json_format.ParseError,
            "textproto": text_format.ParseError,
        }
        for format, error in errors.items():
            with pytest.raises(error):
                onnx.load_model_from_string(b"{nonsense", format)
        deep = onnx.TypeProto()
        inner = deep
        for _ in range(300):
            inner = inner.sequence_type.elem_type
        inner.SetInParent()
        with pytest.raises(message.EncodeError):
            deep.SerializeToString()
        print("caught")
    """
    assert under_dropin(tmp_path, source) == "caught\n"


def test_a_program_removes_its_old_data_files_itself(tmp_path):
    put_model(tmp_path, external=True)
    under_dropin(tmp_path, "import onnx; onnx.save(onnx.load('m.onnx'), 'm.onnx')")
    assert listing(tmp_path) == ["m.onnx", "m.onnx.data", "script.py"]


def test_if_it_does_not_they_do_not_pile_up(tmp_path):
    put_model(tmp_path, external=True)
    source = """
        import onnx
        for external in False, True, False, True:
            onnx.save(onnx.load("m.onnx"), "m.onnx", save_as_external_data=external)
    """
    under_dropin(tmp_path, source)
    assert listing(tmp_path) == ["m.onnx", "m.onnx.data", "script.py"]
