from sprat._errors import ArgumentError, UnsupportedError


class SelectorError(ArgumentError, AssertionError):
    """A selector is misused, or names no algorithm. Programs for ai3 catch AssertionError."""


class UnsupportedCallableError(UnsupportedError):
    """A model has a layer or calls a function that `convert` has no operator for."""
