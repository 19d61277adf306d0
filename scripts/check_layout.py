"""Checks that each folder includes only those above it, that only base/ names what one system has,
and that lines fit in 100 columns."""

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
MEASURED = ("", ".c", ".cmake", ".comp", ".cpp", ".glsl", ".h", ".inc", ".sh", ".txt")

# What macOS lacks, by kind.
LINUX_ONLY = re.compile(
    r"""
    "/(?:proc|sys)/[^"]*"
    | <(?:elf|endian|link|malloc|linux/\w+)\.h>
    | <sys/(?:auxv|epoll|eventfd|inotify|prctl|sendfile|signalfd|sysinfo|timerfd)\.h>
    | \b(?:
        accept4 | dl_iterate_phdr | dup3 | execvpe | (?:posix_)?fallocate | fdatasync | getauxval
        | getrandom | gettid | malloc_trim | mallopt | memfd_create | memrchr | mlock2 | mremap
        | pipe2 | posix_fadvise | posix_spawn_file_actions_addclosefrom_np | ppoll | prctl
        | renameat2 | (?:pthread|sched)_[gs]etaffinity(?:_np)? | sigtimedwait
        | MADV_(?:NO)?HUGEPAGE | MAP_HUGETLB | MAP_POPULATE | O_DIRECT | O_PATH | O_TMPFILE
        | POLLRDHUP | SOCK_CLOEXEC | SOCK_NONBLOCK | SYS_futex | st_[acm]tim | ElfW | __linux__
    )\b
    | \.pushsection\b | [@%]progbits
    """,
    re.VERBOSE,
)
# NVIDIA's libraries do not exist for macOS, and a back end has the same name on both.
LINUX_LIBRARY = re.compile(r'"(lib(?!cublas|cudnn|sprat-)[a-zA-Z0-9]+)[\w-]*\.so[.\d]*"')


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


def system_faults(root: Path) -> Iterator[str]:
    base = root / "src" / "sprat" / "base"
    for folder in ("lab", "python/native", "src"):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in (".cpp", ".h") or path.parent == base:
                continue
            text = path.read_text(encoding="utf-8")
            for number, line in enumerate(text.splitlines(), 1):
                if match := LINUX_ONLY.search(line):
                    yield f"{path}:{number}: only Linux has {match[0]}; go through base/"
                for match in LINUX_LIBRARY.finditer(line):
                    if not re.search(rf'"{match[1]}[.\d]*\.dylib"', text):
                        yield f"{path}:{number}: {match[0]} needs its .dylib name for macOS too"


def width_faults(root: Path) -> Iterator[str]:
    for folder in ("bench", "cmake", "lab", "plugins", "python", "scripts", "src", "tests"):
        for path in sorted((root / folder).rglob("*")):
            if path.is_file() and path.suffix in MEASURED:
                for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
                    if len(line) > COLUMNS:
                        yield f"{path}:{number}: longer than {COLUMNS} columns"


def main(root: Path) -> int:
    faults = [*include_faults(root / "src" / "sprat"), *system_faults(root), *width_faults(root)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
