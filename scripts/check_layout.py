"""Checks that each folder includes only those above it, and that lines fit in 100 columns."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders in one tuple are siblings: neither may include the other.
LAYERS = [
    ("base",),
    ("quant",),
    ("tensor",),
    ("ops",),
    ("backends",),
    ("io",),
    ("text",),
    ("nn",),
    ("models",),
    ("api",),
    ("train", "generate"),
    ("runtime",),
    ("server",),
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}
BUILTINS = "sprat/backends/builtins.h"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]((?:sprat|cli|lab|\.\.)/[^">]+)[">]')
COLUMNS = 100
MEASURED = ("", ".c", ".cmake", ".comp", ".cpp", ".glsl", ".h", ".sh", ".txt")


def include_fault(folder: str, header: str) -> str | None:
    """Says why a file in `folder` of the library may not include `header`, if it may not."""
    root, target = header.split("/")[:2]
    if root != "sprat":
        return "the library includes only its own headers, by their full path"
    if target == folder or header in ("sprat/plugin.h", "sprat/sprat.h"):
        return None
    if DEPTH.get(target, len(LAYERS)) >= DEPTH[folder]:
        return f"{folder}/ may include only the folders above it"
    if target == "backends" and header != BUILTINS:
        return f"back ends are reached through the registry or {BUILTINS}"
    return None


def include_faults(library: Path) -> Iterator[str]:
    for path in sorted(library.glob("*/**/*.*")):
        folder = path.relative_to(library).parts[0]
        if folder not in DEPTH:
            yield f"{path}: {folder}/ has no place in the order of folders"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if (match := INCLUDE.match(line)) and (fault := include_fault(folder, match[1])):
                yield f"{path}:{number}: includes {match[1]}, but {fault}"


def width_faults(root: Path) -> Iterator[str]:
    for folder in ("bench", "cmake", "lab", "plugins", "python", "scripts", "src", "tests"):
        for path in sorted((root / folder).rglob("*")):
            if path.is_file() and path.suffix in MEASURED:
                for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
                    if len(line) > COLUMNS:
                        yield f"{path}:{number}: longer than {COLUMNS} columns"


def main(root: Path) -> int:
    faults = [*include_faults(root / "src" / "sprat"), *width_faults(root)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
