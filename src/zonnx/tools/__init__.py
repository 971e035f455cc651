"""Small edits to a model: `replace_constants` and `update_model_dims`. See docs/composing.md."""

__all__: list[str] = []
