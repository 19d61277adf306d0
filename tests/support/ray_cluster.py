"""A program that runs a Ray cluster of two nodes on loopback, and jobs on it, until its input ends.

Ray is installed apart, so the tests cannot import it. They send lines of JSON instead, each with
the name of a function below and its keywords, and read a line of what it returns or raises.
"""

import json
import os
import signal
import sys
import tempfile
from pathlib import Path

# They must be set before Ray is imported, and its processes inherit them.
os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this binds all to loopback
    "RAY_AUTH_MODE": "disabled",  # or a token would be left in the home folder
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_worker_niceness": "0",  # or other tests would starve the actors
}

import pyarrow.parquet  # noqa: E402
import ray  # noqa: E402
import sprat.ray  # noqa: E402
from ray._private import state  # noqa: E402
from ray._private.node import Node  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402


def staged(stage, model, values, options, column="input", rows_in_a_block=4, arrow_type=None):
    """`arrow_type` is an expression in pyarrow's names, to which the values are cast."""
    rows = [{"id": index, column: value} for index, value in enumerate(values)]
    table = pyarrow.Table.from_pylist(rows)
    if arrow_type:
        table = table.set_column(1, column, table[column].cast(eval(arrow_type, {**vars(pyarrow)})))
    starts = range(0, len(rows), rows_in_a_block)
    dataset = ray.data.from_arrow([table.slice(start, rows_in_a_block) for start in starts])
    return getattr(sprat.ray, stage)(dataset, model, **{"column": column, **options})


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def run_stage(**stage):
    """Through Parquet, whose files must all have one schema."""
    with tempfile.TemporaryDirectory() as folder:
        staged(**stage).write_parquet(folder)
        tables = map(pyarrow.parquet.read_table, Path(folder).glob("*.parquet"))
        return by_id(pyarrow.concat_tables(tables).to_pylist())


def actors_of_stages():
    return {
        name: actor
        for name, actor in state.actors().items()
        if actor["ActorClassName"].startswith("MapWorker")
    }


def run_stage_and_kill_an_actor(**stage):
    """It dies when the first block of rows has come."""
    earlier = actors_of_stages()
    whole_blocks = {"batch_size": None, "batch_format": "pyarrow", "prefetch_batches": 0}
    tables = iter(staged(**stage).iter_batches(**whole_blocks))
    done = next(tables).to_pylist()
    actors = {name: actor for name, actor in actors_of_stages().items() if name not in earlier}
    victim = next(name for name, actor in actors.items() if actor["State"] == "ALIVE")
    os.kill(actors[victim]["Pid"], signal.SIGKILL)
    for table in tables:
        done += table.to_pylist()
    after = actors_of_stages()
    return {
        "rows": by_id(done),
        "nodes": len({after[name]["Address"]["NodeID"] for name in actors}),
        "restarts": after[victim]["NumRestarts"],
    }


def threads_and_device(model, load, **resources):
    from sprat.ray._actors import load_on_own_resources

    @ray.remote(**resources)
    class Asked:
        def answer(self):
            device = load_on_own_resources(model, load).device
            return [sprat.thread_count(), device]

    actor = Asked.remote()
    try:
        return ray.get(actor.answer.remote())
    finally:
        ray.kill(actor)


def run_code(code, files, results):
    """The files and the folders of Parquet are in the working folder, which the nodes share."""
    for name, text in files.items():
        Path(name).write_text(text)
    exec(code, {})
    return [pyarrow.parquet.read_table(name).to_pylist() for name in results]


def start_cluster():
    # Even with the dashboard and the statistics off, this server asks the metadata addresses of
    # three clouds where it is, and reports that the statistics are off. Ray Data does without it.
    assert hasattr(Node, "start_api_server")
    Node.start_api_server = lambda *_, **__: None

    cluster = Cluster(enable_token_auth=False)
    # With no TPU, nothing asks Google's metadata about one. The CPUs and the GPU are only numbers.
    node = {"node_ip_address": "127.0.0.1", "num_cpus": 5, "resources": {"TPU": 0}}
    cluster.add_node(**node, num_gpus=0, include_dashboard=False, no_monitor=True)
    cluster.add_node(**node, num_gpus=1)
    ray.init(address=cluster.address)
    return cluster


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    cluster = start_cluster()
    for line in sys.stdin:
        name, keywords = json.loads(line)
        try:
            answer = {"result": globals()[name](**keywords)}
        except Exception as error:
            answer = {"failure": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)
    ray.shutdown()
    cluster.shutdown()


if __name__ == "__main__":
    main()
