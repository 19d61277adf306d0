import json

from support.gguf_files import write_blank_llama
from support.program import output


def test_a_split_gguf_is_described_from_the_headers_of_all_its_parts(hub, tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    write_blank_llama(folder / "m-Q8_0.gguf", "q8_0", split_max_tensors=4)
    parts = sorted(folder.iterdir())
    assert len(parts) == 3
    hub.publish("org/split", {part.name: part.read_bytes() for part in parts})

    remote = json.loads(output("inspect", "org/split:Q8_0", "--json"))
    assert remote["formats"] == {"f32": 3, "q8_0": 8}
    assert remote["memory"] == json.loads(output("inspect", parts[0], "--json"))["memory"]
    assert not list(hub.cache.glob("*/snapshots/*/*.gguf"))
