"""docs/lab.md agrees with the program."""

import re

from support.lab import experiments
from support.program import ROOT


def test_the_table_lists_every_experiment_under_its_topic():
    manual = (ROOT / "docs" / "lab.md").read_text()
    table = manual.split("| Topic |")[1].split("\n\n")[0]
    listed, topic = {}, None
    for heading, name, mark in re.findall(r"^\|([\w ]*)\| `([\w-]+)`( \*)? \|", table, re.M):
        topic = heading.strip().lower() or topic
        listed[name] = (topic, bool(mark))
    assert listed == {name: (each["topic"], each["quick"]) for name, each in experiments().items()}
