"""Reads the tables that the command prints, and the tables and examples of the docs."""

import re

from support.program import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def printed_rows(text):
    """The rows under each heading that starts with OPERATOR, keyed by its words in lower case."""
    rows, names = [], None
    for line in text.splitlines():
        cells = re.split(r"  +", line.strip())
        if cells[0] == "OPERATOR":
            names = [cell.lower() for cell in cells]
        elif names and len(cells) > 2:
            rows.append(dict(zip(names, cells, strict=False)))
    return rows


def documented_rows(heading):
    """The cells of the table in docs/operators.md that starts with `heading`."""
    table = (ROOT / "docs/operators.md").read_text().split(heading)[1].split("\n\n")[0]
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]


def quoted(cell):
    return re.findall(r"`(\w+)`", cell)


def documented_blocks(page, language):
    """Each block of a page of docs/, in order."""
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def documented_code(page, language):
    return documented_blocks(page, language)[0]


def documented_commands(page):
    """Those of a page's shell blocks, in order, each on one line and without its comment."""
    commands, pending = [], ""
    for line in "".join(documented_blocks(page, "sh")).splitlines():
        pending += re.sub(r"(^| +)# .*", "", line).removesuffix("\\") + " "
        if not line.endswith(("\\", "|")) and pending.count("'") % 2 == 0:
            commands.append(pending.strip())
            pending = ""
    return list(filter(None, commands))
