from zonnx.cli import _options
from zonnx.cli._files import read_model, write_model


def convert(
    path: _options.Model,
    output: _options.Output,
    external_data: _options.ExternalData = None,
    shard_size: _options.ShardSize = None,
) -> None:
    """Rewrite a model in the format of OUT's extension: one file, external data or shards."""
    write_model(read_model(path), output, external_data=external_data, shard_size=shard_size)
