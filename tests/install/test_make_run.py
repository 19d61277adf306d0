"""What `make run` does once the program is built."""

import socket

from support.program import BUILD, ROOT, refusal, run
from support.repositories import contents

SCRIPT = ROOT / "scripts" / "run"


def test_it_downloads_a_model_and_asks_it(hub, roomy_llama):
    hub.publish("HuggingFaceTB/SmolLM2-135M-Instruct", contents(roomy_llama))
    process = run(program=SCRIPT, env={"SPRAT_BUILD": BUILD, "MODEL": "", "PROMPT": ""})
    assert process.returncode == 0, process.stderr
    assert "Loaded HuggingFaceTB/SmolLM2-135M-Instruct" in process.stderr
    assert process.stdout.strip()


def test_without_the_hub_it_falls_back_on_builtin(hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "SPRAT_BUILD": BUILD}
        env |= {"MODEL": "", "PROMPT": ""}
        process = run(program=SCRIPT, env=env)
    assert process.returncode == 0, process.stderr
    assert "so this uses the model 'builtin'" in process.stderr
    assert len(process.stdout.split()) > 20
    chosen = env | {"MODEL": "acme/absent", "HF_HUB_OFFLINE": 1}
    assert "acme/absent" in refusal(program=SCRIPT, env=chosen)
