"""The interface of ctransformers 0.2.27, on sprat. A program moves by changing its import:

>>> from sprat.ctransformers import AutoModelForCausalLM

For code that you cannot change, call `install` first.
"""

import sys

from sprat.ctransformers.hub import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from sprat.ctransformers.llm import LLM, Config

__all__ = ["LLM", "AutoConfig", "AutoModelForCausalLM", "AutoTokenizer", "Config", "install"]


def install() -> None:
    """Makes `import ctransformers` give this package from now on, even if the other is installed.

    Names that were imported from the other before this call still refer to it.
    """
    from sprat.ctransformers import _aliasing

    for name in [name for name in sys.modules if name.partition(".")[0] == "ctransformers"]:
        del sys.modules[name]
    if _aliasing.FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _aliasing.FINDER)
    sys.modules["ctransformers"] = sys.modules[__name__]
