"""Nothing public comes, goes or changes unseen: surface.list has it all.

A line may gain flags, or arguments that have defaults, at its end. None may lose anything.
`PYTHONPATH=tests python -m support.surface` prints the list as it should now be.
"""

from support.program import ROOT
from support.surface import surface


def test_the_public_surface_is_the_recorded_one():
    recorded, found = set((ROOT / "tests/surface.list").read_text().splitlines()), set(surface())
    assert sorted(recorded - found) == [], "programs may rely on these"
    assert sorted(found - recorded) == [], "record these, if they are to be kept for ever"
