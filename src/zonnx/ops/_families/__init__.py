"""One module for each family of operators: its shape rules, kernels, bodies and adapters."""
