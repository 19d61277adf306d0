"""An exception for each kind of fault. Each is also the built-in one that it resembles."""


class Error(Exception):
    """Any failure of sprat's. The message is one line that names the cause."""


class ArgumentError(Error, ValueError):
    """The caller asked for something impossible."""


class FileError(Error, OSError):
    """A file is missing, unreadable or damaged."""


class UnsupportedError(Error, NotImplementedError):
    """The input is sound, but sprat cannot run it."""


class NetworkError(Error, ConnectionError):
    """A server could not be reached, or refused."""


class ResourceError(Error, RuntimeError):
    """Memory or disk ran out."""


class NumericError(Error, ArithmeticError):
    """A computation gave NaN or infinity."""


# In the order of sprat::Fault.
BY_FAULT = (ArgumentError, FileError, UnsupportedError, NetworkError, ResourceError, NumericError)
