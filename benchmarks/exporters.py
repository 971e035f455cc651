"""How each real model is made. An exporter writes to a path, and returns sample inputs."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Feed = dict[str, Any]


def _download_minilm(file: str, path: Path) -> Feed:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)
    tokens = np.random.default_rng(0).integers(1000, 30000, (2, 16))
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


def _export_network(class_name: str, path: Path, *, dynamo: bool) -> Feed:
    import torch

    from benchmarks import networks

    torch.manual_seed(0)
    network = getattr(networks, class_name)().eval()
    names, samples, axes = zip(*network.inputs, strict=True)
    torch.onnx.export(
        network,
        samples,
        path,
        input_names=list(names),
        output_names=network.output_names,
        dynamo=dynamo,
        opset_version=18 if dynamo else 17,
        dynamic_shapes={"inputs": axes} if dynamo else None,
        dynamic_axes=None if dynamo else dict(zip(names, axes, strict=True)),
        verbose=False,
    )
    return {given.name: given.sample.numpy() for given in network.inputs}


def _train_forest(path: Path) -> Feed:
    """100 trees over a string column and six numeric ones, giving string labels and a ZipMap."""
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType
    from sklearn.compose import ColumnTransformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    random = np.random.default_rng(0)
    count, width = 4000, 6
    cities = random.choice(["Lima", "Malmö", "서울"], (count, 1))
    numbers = random.standard_normal((count, width), np.float32)
    # The noise makes the trees grow deep, as they do on real data.
    signal = numbers[:, :2].prod(axis=1) + (cities[:, 0] == "Lima") + random.standard_normal(count)
    labels = np.select([signal < -0.5, signal < 1], ["low", "mid"], "high")

    encoders = [
        ("city", OneHotEncoder(sparse_output=False), [0]),
        ("nums", StandardScaler(), [*range(1, 1 + width)]),
    ]
    forest = RandomForestClassifier(n_estimators=100, random_state=0)
    pipeline = Pipeline([("encode", ColumnTransformer(encoders)), ("forest", forest)])
    pipeline.fit(np.concatenate([cities, numbers], axis=1, dtype=object), labels)
    inputs = [("city", StringTensorType([None, 1])), ("nums", FloatTensorType([None, width]))]
    path.write_bytes(convert_sklearn(pipeline, "forest", inputs).SerializeToString())
    return {"city": cities[:200], "nums": numbers[:200]}


EXPORTERS: dict[str, Callable[[Path], Feed]] = {
    "minilm": partial(_download_minilm, "model.onnx"),
    "minilm_quantized": partial(_download_minilm, "model_quantized.onnx"),
    "resnet50_dynamo": partial(_export_network, "ResNet50", dynamo=True),
    "resnet50_legacy": partial(_export_network, "ResNet50", dynamo=False),
    "whisper_encoder_dynamo": partial(_export_network, "WhisperEncoder", dynamo=True),
    "whisper_encoder_legacy": partial(_export_network, "WhisperEncoder", dynamo=False),
    "distilgpt2_kv_dynamo": partial(_export_network, "DistilGpt2Step", dynamo=True),
    "distilgpt2_kv_legacy": partial(_export_network, "DistilGpt2Step", dynamo=False),
    "sklearn_forest": _train_forest,
}
