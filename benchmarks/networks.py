"""Pretrained networks from huggingface.co, as PyTorch modules from tensors to tensors."""

from typing import NamedTuple

import torch
import transformers
from torch import Tensor


class Input(NamedTuple):
    name: str
    sample: Tensor
    dynamic_axes: dict[int, str]


class Network(torch.nn.Module):
    inputs: list[Input]
    output_names: list[str]


class ResNet50(Network):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.ResNetForImageClassification.from_pretrained(
            "microsoft/resnet-50"
        )
        self.inputs = [Input("pixel_values", torch.randn(2, 3, 224, 224), {0: "batch"})]
        self.output_names = ["logits"]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(*inputs).logits


class WhisperEncoder(Network):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").get_encoder()
        self.inputs = [Input("input_features", torch.randn(2, 80, 3000), {0: "batch"})]
        self.output_names = ["hidden"]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(*inputs).last_hidden_state


class DistilGpt2Step(Network):
    """One decoding step: new tokens and each layer's past keys and values in, the present out."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
        config = self.model.config
        batch, new, past = 2, 3, 5
        tokens = torch.randint(config.vocab_size, (batch, new))
        mask = torch.ones(batch, past + new, dtype=torch.int64)
        self.inputs = [
            Input("input_ids", tokens, {0: "batch", 1: "seq"}),
            Input("attention_mask", mask, {0: "batch", 1: "total"}),
        ]
        self.output_names = ["logits"]
        for layer in range(config.n_layer):
            for part in "key", "value":
                state = torch.randn(batch, config.n_head, past, config.n_embd // config.n_head)
                self.inputs.append(Input(f"past.{layer}.{part}", state, {0: "batch", 2: "past"}))
                self.output_names.append(f"present.{layer}.{part}")

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        tokens, mask, *states = inputs
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(states[::2], states[1::2], strict=True)):
            cache.update(keys, values, layer)
        outputs = [
            self.model(tokens, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        ]
        for state in cache.layers:
            outputs += state.keys, state.values
        return tuple(outputs)
