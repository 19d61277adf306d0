"""Builds plug-ins as their authors would: outside the tree, against the header alone."""

import shutil

from support.program import ROOT, output

EXAMPLE = ROOT / "plugins" / "float_linear.c"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fvisibility=hidden"]


def build_plugin(source, folder, *flags, include=None):
    if include is None:
        include = folder / "include"
        (include / "sprat").mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "src/sprat/plugin.h", include / "sprat")
    copy = shutil.copy(source, folder)
    library = folder / f"{source.stem}.so"
    arguments = [*STRICT, "-O2", "-shared", "-fPIC", "-I", include, *flags, copy, "-lm"]
    output(*arguments, "-o", library, program="cc")
    return library
