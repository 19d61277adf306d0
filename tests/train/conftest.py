from support.datasets import reader  # noqa: F401
