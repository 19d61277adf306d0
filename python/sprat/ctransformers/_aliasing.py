"""Imports each `ctransformers.NAME` as the very module `sprat.ctransformers.NAME`."""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.startswith("ctransformers.") and importlib.util.find_spec(f"sprat.{name}")
        return ModuleSpec(name, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"sprat.{module.__name__}")


FINDER = _Finder()
