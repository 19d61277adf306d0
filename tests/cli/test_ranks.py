"""sprat train and sprat finetune under an MPI launcher, against the same run in one process."""

import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import mpi
from support.docs import documented_blocks
from support.program import SPRAT, TEST_DEVICE, output, refusal, run

slow = pytest.mark.slow
SMALL_GPT = ["--layers", 2, "--heads", 2, "--width", 32, "--context", 16, "--dropout", 0.2]
# Notes its process id in a file of the working folder that is named for its rank.
NOTING_ITS_ID = ["sh", "-c", 'echo $$ > "rank$OMPI_COMM_WORLD_RANK$PMI_RANK"; exec "$@"', "sh"]


@pytest.fixture(params=["openmpi", "mpich"])
def any_mpirun(request, mpirun_of):
    return mpirun_of(request.param)


@pytest.fixture
def mpirun(mpirun_of):
    return mpirun_of("openmpi")


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text(" ".join(f"{n} times {n} is {n * n}." for n in range(150)))
    return path


@pytest.fixture
def rows(tmp_path):
    """Their lengths and learned shares differ, so a mean of the ranks' means would be wrong."""
    pairs = ({"prompt": "a" * (1 + n * 5 % 13), "completion": f"{n} " * (1 + n)} for n in range(9))
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return path


@pytest.fixture
def commands(text, rows, tiny_llama):
    return {
        "train": ["train", text, *SMALL_GPT],
        "finetune": ["finetune", tiny_llama, rows, "--valid", rows],
    }


def launch(mpirun, *arguments, **options):
    return run(*arguments, program=mpirun, env=mpi.ENVIRONMENT, **options)


def on_ranks(mpirun, count, *arguments):
    process = launch(mpirun, "-n", count, SPRAT, *arguments)
    assert process.returncode == 0, process.stderr
    return process


def only_error(process):
    assert process.returncode != 0
    [line] = [line for line in process.stderr.splitlines() if line.startswith("sprat: ")]
    return line


def summary(out):
    return json.loads((out / "summary.json").read_text())


def result(out):
    [file] = out.glob("*.safetensors")
    return file


def saved_state(out):
    with safe_open(out / "training.checkpoint", "numpy") as file:
        return json.loads(file.metadata()["state"])


def assert_same_within_rounding(out, expected_out):
    found, expected = summary(out), summary(expected_out)
    assert found["valid_loss_after"] < found["valid_loss_before"] - 0.1
    for name in ("steps", "tokens", "settings"):
        assert found[name] == expected[name]
    for name in ("train_losses", "valid_losses"):
        np.testing.assert_allclose(found[name], expected[name], rtol=2e-5)
    weights = load_file(result(out))
    for name, tensor in load_file(result(expected_out)).items():
        # Softmax ignores the keys' bias, so its gradient is only rounding, which Adam magnifies.
        if not name.endswith("c_attn.bias"):
            np.testing.assert_allclose(weights[name], tensor, rtol=0, atol=2e-4, err_msg=name)


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"])
def test_a_rank_without_mpi_does_not_train_alone(variable, text, tmp_path):
    command = ["train", text, *SMALL_GPT, "--steps", 1, "--out", tmp_path / "out"]
    absent = {"SPRAT_MPI_LIBRARY": tmp_path / "libmpi.so"}
    line = refusal(*command, env=absent | {variable: 2})
    assert re.search(f"{variable} says .* one of 2 ranks, .*libmpi.so, which cannot be", line)
    assert not (tmp_path / "out").exists()
    assert "SPRAT_MPI should be 0 or 1, not 'no'" in refusal(*command, env={"SPRAT_MPI": "no"})
    for alone in ({variable: 1}, {variable: 2, "SPRAT_MPI": 0}):
        output(*command, "--overwrite", env=absent | alone)
        assert summary(tmp_path / "out")["ranks"] == 1


def test_sigterm_ends_a_rank_once_its_run_is_over(text, tmp_path):
    """A full pipe holds the rank at its last line."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(1 << 22))
    os.set_blocking(writer, True)
    command = map(str, [SPRAT, "train", text, *SMALL_GPT, "--steps", 1, "--out", tmp_path])
    process = subprocess.Popen([*command], env=os.environ | {"PMI_SIZE": "1"}, stdout=writer)
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        if (tmp_path / "summary.json").exists():
            process.terminate()
        time.sleep(0.01)
    process.kill()
    os.close(reader)
    os.close(writer)
    assert process.wait() == -signal.SIGTERM


def test_a_checkpoint_that_names_no_ranks_resumes(text, tmp_path):
    def digest(data):
        state = 0xCBF29CE484222325
        for byte in data:
            state = (state ^ byte) * 0x100000001B3 % 2**64
        return f"{state * 0x9E3779B97F4A7C15 % 2**64:016x}"

    steady = ["--schedule", "constant", "--warmup", 0, "--layers", 1, "--width", 8]
    command, out = ["train", text, *SMALL_GPT, *steady, "--resume", "--out"], tmp_path / "out"
    output(*command, out, "--steps", 2)
    state = saved_state(out)
    del state["first_ranks"]
    tensors = load_file(out / "training.checkpoint")
    parts = [json.dumps(state).encode(), *(tensors[name].tobytes() for name in sorted(tensors))]
    metadata = {"format": "sprat checkpoint", "version": "1", "state": json.dumps(state)}
    metadata["digest"] = digest("".join(map(digest, parts)).encode())
    save_file(tensors, out / "training.checkpoint", metadata)
    assert "resuming after step 2" in run(*command, out, "--steps", 4).stderr
    output(*command, tmp_path / "whole", "--steps", 4)
    assert result(out).read_bytes() == result(tmp_path / "whole").read_bytes()


@slow
@pytest.mark.parametrize("name", ["train", "finetune"])
def test_two_ranks_match_one_at_twice_the_batch(any_mpirun, commands, name, tmp_path):
    """The last step of each pass over the nine rows leaves one rank with none."""
    command = [*commands[name], "--steps", 30, "--valid-every", 10]
    output(*command, "--batch", 4, "--out", tmp_path / "one")
    process = on_ranks(any_mpirun, 2, *command, "--batch", 2, "--out", tmp_path / "two")
    assert_same_within_rounding(tmp_path / "two", tmp_path / "one")
    assert summary(tmp_path / "two")["ranks"] == 2
    assert len(process.stdout.splitlines()) == 1
    assert process.stderr.count("step 10/30  validation loss") == 1


@slow
def test_a_large_gradient_is_added_in_several_rounds(mpirun, text, tmp_path):
    command = ["train", text, "--context", 16, "--steps", 4]  # 0.8M parameters
    output(*command, "--batch", 3, "--out", tmp_path / "one")
    on_ranks(mpirun, 3, *command, "--batch", 1, "--out", tmp_path / "three")
    assert_same_within_rounding(tmp_path / "three", tmp_path / "one")


@slow
@pytest.mark.parametrize("name", ["finetune", "train"])
def test_ranks_train_on_a_gpu(mpirun, commands, name, tmp_path):
    command = [*commands[name], "--steps", 10, "--device", TEST_DEVICE]
    output(*command, "--batch", 4, "--out", tmp_path / "one")
    process = on_ranks(mpirun, 2, *command, "--batch", 2, "--out", tmp_path / "two")
    assert f"on {TEST_DEVICE}:0" in re.search("2 ranks share.*", process.stderr)[0]
    assert_same_within_rounding(tmp_path / "two", tmp_path / "one")


@slow
@pytest.mark.parametrize(
    ("device", "expected"),
    [("emulated", ["2 on emulated:0", "1 on emulated:1"]), ("emulated:1", ["3 on emulated:1"])],
)
def test_ranks_take_the_cards_in_turn(mpirun, commands, device, expected, tmp_path):
    command = [*commands["finetune"], "--steps", 1, "--device", device, "--out", tmp_path]
    process = launch(mpirun, "-n", 3, "env", "SPRAT_EMULATED_CARDS=2", SPRAT, *command)
    assert process.returncode == 0, process.stderr
    assert re.findall(r"\d on emulated:\d", process.stderr) == expected


@slow
def test_ranks_divide_the_cores_that_they_share(mpirun, commands, tmp_path):
    command = [*commands["train"], "--steps", 1, "--overwrite", "--out", tmp_path]
    output(*command)
    cores = summary(tmp_path)["threads"]
    for flags, threads in (([], max(1, cores // 2)), (["--threads", 3], 3)):
        process = launch(mpirun, "--bind-to", "none", "-n", 2, SPRAT, *command, *flags)
        assert f"2 ranks share each batch: 2 on cpu, {threads} thread" in process.stderr


@slow
def test_ranks_divide_the_memory_of_their_machine(mpirun, text, tmp_path):
    def free_bytes(line):
        number, unit = re.search(r"and (\S+) (.)B is free", line).groups()
        return float(number) * 1000 ** (1 + "kMGT".index(unit))

    command = ["train", text, "--layers", 256, "--width", 16384, "--out", tmp_path / "out"]
    line = only_error(launch(mpirun, "-n", 4, SPRAT, *command))
    assert "is free for each of the 4 ranks that share it" in line
    # Other programs take and return memory meanwhile.
    assert 2 < free_bytes(refusal(*command)) / free_bytes(line) < 8


@slow
def test_ranks_divide_the_memory_of_a_card_that_they_share(mpirun, commands, tmp_path):
    def recomputes(ranks, cards):
        card = ["env", "SPRAT_EMULATED_BYTES=50000000", f"SPRAT_EMULATED_CARDS={cards}"]
        flags = ["--device", "emulated", "--steps", 1, "--overwrite", "--out", tmp_path]
        process = launch(mpirun, "-n", ranks, *card, SPRAT, *commands["finetune"], *flags)
        assert process.returncode == 0, process.stderr
        return "computed twice" in process.stderr

    assert [recomputes(1, 1), recomputes(2, 1), recomputes(2, 2)] == [False, True, False]


@slow
def test_a_rank_that_recomputes_alone_changes_no_bit(mpirun, commands, tmp_path):
    for second in ("never", "always"):
        flags = ["--steps", 6, "--out", tmp_path / second, "--recompute"]
        rank = ["-n", 1, SPRAT, *commands["finetune"], *flags]
        assert launch(mpirun, *rank, "never", ":", *rank, second).returncode == 0
    assert result(tmp_path / "always").read_bytes() == result(tmp_path / "never").read_bytes()


def stop_midway(mpirun, command, out, stop, ranks=2):
    """Calls `stop` with the launcher, after some checkpoints. Returns all that was printed."""
    arguments = [mpirun, "-n", ranks, *NOTING_ITS_ID, SPRAT, *command, "--out", out]
    with subprocess.Popen(
        list(map(str, arguments)),
        env=os.environ | mpi.ENVIRONMENT,
        cwd=out.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not (out / "training.checkpoint").exists() or saved_state(out)["steps"] < 3:
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.002)
            stop(process)
            printed = process.communicate(timeout=60)[0]
        finally:
            process.terminate()
    assert not (out / "summary.json").exists()
    return process.returncode, printed


@slow
@pytest.mark.parametrize(("name", "victim"), [("train", 0), ("finetune", 1)])
def test_a_killed_rank_ends_the_job_which_resumes_on_any_number(
    any_mpirun, commands, name, victim, tmp_path
):
    command = [*commands[name], "--steps", 150, "--lr", 0.001]
    whole, out = tmp_path / "whole", tmp_path / "out"
    on_ranks(any_mpirun, 2, *command, "--batch", 1, "--out", whole)

    def kill(_):
        os.kill(int((tmp_path / f"rank{victim}").read_text()), signal.SIGKILL)

    status, _ = stop_midway(any_mpirun, [*command, "--batch", 1, "--save-every", 1], out, kill)
    assert status != 0
    steps, checkpoint = saved_state(out)["steps"], (out / "training.checkpoint").read_bytes()
    assert 3 <= steps < 150

    # With three ranks, one has nothing to do.
    for count, batch in ((2, 1), (1, 2), (1, 1), (3, 1)):
        again = tmp_path / f"{count}-by-{batch}"
        again.mkdir()
        (again / "training.checkpoint").write_bytes(checkpoint)
        process = on_ranks(
            any_mpirun, count, *command, "--batch", batch, "--out", again, "--resume"
        )
        assert f"resuming after step {steps} of 150" in process.stderr
        assert ("keeps its batch of 2" in process.stderr) == (count * batch != 2)
        assert_same_within_rounding(again, whole)
    assert result(tmp_path / "2-by-1").read_bytes() == result(whole).read_bytes()

    other = launch(any_mpirun, "-n", 2, SPRAT, *command, "--batch", 3, "--out", out, "--resume")
    assert "is 2 over all ranks, and would now be 6; give --batch 1" in only_error(other)


@slow
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("cause", ["Ctrl-C", "SIGTERM"])
def test_a_signal_stops_every_rank_at_one_step_and_saves_it(
    any_mpirun, commands, cause, ranks, tmp_path
):
    def stop(launcher):
        if cause == "Ctrl-C":
            launcher.send_signal(signal.SIGINT)
        else:
            os.kill(int((tmp_path / f"rank{ranks - 1}").read_text()), signal.SIGTERM)

    command = [*commands["train"], "--steps", 1_000_000, "--save-every", 3, "--threads", 1]
    out = tmp_path / "out"
    status, printed = stop_midway(any_mpirun, command, out, stop, ranks)
    # MPICH's launcher may end with 0 after Ctrl-C, whatever its ranks do.
    if cause == "SIGTERM" or any_mpirun.endswith("openmpi"):
        assert status != 0
    [step] = re.findall(r"stopped after step (\d+)", printed)
    assert saved_state(out)["steps"] == int(step)
    assert (out / "model.safetensors").exists()


@slow
def test_only_the_first_rank_needs_the_folder(mpirun, commands, tmp_path):
    command = [*commands["train"], "--schedule", "constant", "--warmup", 0, "--resume", "--out"]
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    for steps in (4, 8):
        rank = ["-n", 1, SPRAT, *command, "out", "--steps", steps]
        process = launch(mpirun, "-wdir", first, *rank, ":", "-wdir", second, *rank)
        assert process.returncode == 0, process.stderr
    assert "resuming after step 4" in process.stderr
    on_ranks(mpirun, 2, *command, tmp_path / "whole", "--steps", 8)
    assert result(first / "out").read_bytes() == result(tmp_path / "whole").read_bytes()
    assert not any(second.iterdir())


@slow
def test_ranks_with_their_own_folders_are_refused_or_train_alone(any_mpirun, commands, tmp_path):
    def launch_with(*variables):
        rank = ["-n", 1, "env", *variables, SPRAT, *commands["train"], "--steps", 2, "--out"]
        return launch(any_mpirun, *rank, "a", ":", *rank, "b", cwd=tmp_path)

    assert re.search(r"differ in --out \(a and b\); .* SPRAT_MPI=0", only_error(launch_with()))
    assert not (tmp_path / "a").exists()
    assert launch_with("SPRAT_MPI=0").returncode == 0
    assert summary(tmp_path / "a")["ranks"] == summary(tmp_path / "b")["ranks"] == 1


@slow
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([], ["--valid", "absent.txt"], r"rank 1 on \S+: .*absent.txt"),
        (["--valid", "absent.txt"], [], "^sprat: (?!rank).*absent.txt"),
        ([], ["--valid", "text.txt"], "ranks 0 and 1 differ in the training text and in the valid"),
        ([], ["--lr", 0.5, "--steps", 9], r"differ in --lr \(0.006 and 0.5\) and in --steps \(5 "),
        (["--lr", 1e30], ["--lr", 1e30], "training stopped after step . because"),
        (["--out", "text.txt"], [], "text.txt is not a folder"),
    ],
)
def test_a_fault_on_any_rank_ends_all_with_one_line(
    any_mpirun, commands, first, second, cause, tmp_path
):
    command = ["-n", 1, SPRAT, *commands["train"], "--steps", 5, "--out", "out"]
    process = launch(any_mpirun, *command, *first, ":", *command, *second, cwd=tmp_path)
    assert re.search(cause, only_error(process))
    assert not (tmp_path / "out" / "summary.json").exists()


@slow
@pytest.mark.parametrize("name", ["train", "finetune"])
def test_several_ranks_refuse_piped_data(any_mpirun, commands, name, text, rows, tmp_path):
    data = text if name == "train" else rows
    command = [*commands[name], "--steps", 1, "--out", tmp_path / "out"]
    piped = [*command]
    piped[command.index(data)] = "/dev/stdin"
    for arguments in (piped, [*command, "--valid", "/dev/stdin"]):
        process = launch(any_mpirun, "-n", 2, SPRAT, *arguments)
        assert "/dev/stdin is not a regular file, and each of the 2 ranks" in only_error(process)
    output(*piped, stdin=data.read_bytes(), env={"PMI_SIZE": 1})


@slow
def test_a_fault_on_another_rank_names_the_checkpoint_that_is_kept(mpirun, tiny_llama, tmp_path):
    """The second rank's card has room for the model, and not for a step."""
    rows = tmp_path / "rows.jsonl"
    rows.write_text(2 * (json.dumps({"text": "ab " * 40}) + "\n"))
    steady = ["--schedule", "constant", "--warmup", 0, "--recompute", "never", "--resume"]
    command = ["finetune", tiny_llama, rows, *steady, "--device", "emulated", "--out", "out"]
    output(*command, "--batch", 2, "--steps", 2, cwd=tmp_path)
    rank = [SPRAT, *command, "--batch", 1, "--steps", 4]
    cramped = ["env", "SPRAT_EMULATED_BYTES=1200000"]
    process = launch(mpirun, "-n", 1, *rank, ":", "-n", 1, *cramped, *rank, cwd=tmp_path)
    cause = r"rank 1 on \S+: .*; the checkpoint of step 2 is kept, so .* add --resume$"
    assert re.search(cause, only_error(process))


@slow
def test_the_library_of_another_launcher_is_refused(mpirun, mpirun_of, commands, tmp_path):
    mpirun_of("mpich")
    command = [SPRAT, *commands["train"], "--out", tmp_path / "out"]
    process = launch(mpirun, "-n", 2, "env", "SPRAT_MPI_LIBRARY=libmpich.so.12", *command)
    assert process.returncode != 0
    assert "one of 2 ranks, but MPI's library found 1" in process.stderr
    assert not (tmp_path / "out").exists()


@slow
def test_the_commands_of_the_docs_run(mpirun, smollm2, rows, text, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "mpirun").symlink_to(mpirun)
    (programs / "sprat").symlink_to(SPRAT)
    rows.rename(tmp_path / "train.jsonl")
    text.rename(tmp_path / "shakespeare.txt")
    [script] = (block for block in documented_blocks("cluster.md", "sh") if "mpirun" in block)
    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    process = run("-ec", script, program="sh", cwd=tmp_path, env=mpi.ENVIRONMENT | path)
    assert process.returncode == 0, process.stderr
    assert "resuming after step 50 of 100" in process.stderr
    assert summary(tmp_path / "bard")["steps"] == 100
    assert summary(tmp_path / "sql")["ranks"] == 2
    assert summary(tmp_path / "bard")["ranks"] == 3
