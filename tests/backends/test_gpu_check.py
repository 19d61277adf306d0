"""The script for a machine with a card, rehearsed on the emulator."""

import pytest
from support.program import BUILD, ROOT, run


@pytest.mark.slow
def test_the_rehearsal_passes():
    process = run(
        "--device", "emulated", program=ROOT / "scripts" / "gpu-check", env={"SPRAT_BUILD": BUILD}
    )
    assert process.returncode == 0, process.stdout.decode() + process.stderr
