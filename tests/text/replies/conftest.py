from support.replies import formats  # noqa: F401
