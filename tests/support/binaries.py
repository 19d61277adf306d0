"""Reads what built files define and need."""

import re
import subprocess


def symbols(path, *options):
    listing = subprocess.check_output(["nm", "--defined-only", *options, path], text=True)
    return [tuple(line.split()[1:]) for line in listing.splitlines()]


def is_ours(symbol):
    return "5sprat" in symbol[:11] or symbol.startswith("sprat_")


def needed_libraries(path):
    section = subprocess.check_output(["readelf", "--dynamic", path], text=True)
    return set(re.findall(r"NEEDED.*\[(.*)\]", section))
