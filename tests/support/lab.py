"""Runs the lab's experiments, and reads their events."""

import functools
import json

from support.program import output, run


@functools.cache
def experiments():
    """Each declaration, by name."""
    return {each["name"]: each for each in json.loads(output("lab", "list", "--json"))}


def events(name, *flags):
    """The exit status, and all events."""
    process = run("lab", "run", name, "--format", "ndjson", *flags)
    assert process.stdout, process.stderr
    return process.returncode, [json.loads(line) for line in process.stdout.splitlines()]


def findings(name, *flags):
    """The evidence by its names, whether or not it held."""
    last = events(name, *flags)[1][-1]
    assert last["type"] == "run_completed", last
    return {each["name"]: each for each in last["data"]["evidence"]}


def assert_passes(name, *flags):
    found = findings(name, *flags)
    assert [each for each in found.values() if not each["passed"]] == []
    return {key: each["value"] for key, each in found.items()}
