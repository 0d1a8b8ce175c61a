"""Ray runs only in a network namespace that has nothing but loopback."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import local_cluster
import pytest
from footage import sequence, write
from own import Colour

from gerund.errors import VideoError
from gerund.features.inputs import VideoInput
from gerund.tasks.cluster import (
    ClusterError,
    Worker,
    WorkerConfig,
    WorkerResources,
    keys_of,
    worker_resources,
)
from gerund.tasks.session import Config, Session
from gerund.video.sampling import windows


def on_a_worker(paths, keys=None):
    """What a worker makes of the files, in this process."""
    session = Session(Config("colour", descriptors=Colour, cache=False))
    request = session.ensemble().pooler().request
    config = WorkerConfig(lambda: (session.pipeline, request), keys or keys_of(request), ".", 1)
    return pickle.loads(pickle.dumps(Worker(config).extract([*map(VideoInput.of, paths)])))


@pytest.fixture(autouse=True)
def own_cores(monkeypatch):
    """A worker sets this variable, which must not outlast the test."""
    monkeypatch.setenv("GERUND_CORES", "")


def nodes(*machines):
    return [{"Alive": True, "Resources": {"CPU": cpus, "GPU": gpus}} for cpus, gpus in machines]


@pytest.mark.parametrize(
    ("machines", "needs_gpu", "seats"),
    [
        ([(1, 0), (1, 0)], False, WorkerResources(2, 1, 0)),
        ([(0, 0), (32, 0), (16, 0)], False, WorkerResources(6, 8, 0)),
        ([(2, 0), (64, 0)], False, WorkerResources(8, 8, 0)),
        ([(12, 0)], False, WorkerResources(2, 6, 0)),
        ([(4, 0), (32, 4), (16, 1)], True, WorkerResources(5, 8, 1)),
    ],
)
def test_machines_are_shared_out(machines, needs_gpu, seats):
    assert worker_resources(nodes(*machines), needs_gpu) == seats


def test_a_cluster_that_cannot_do_the_work_is_refused():
    with pytest.raises(ClusterError, match="no GPU"):
        worker_resources(nodes((8, 0)), needs_gpu=True)
    with pytest.raises(ClusterError, match="no node with a CPU"):
        worker_resources(nodes((0, 0)), needs_gpu=False)


@pytest.mark.parametrize("address", ["local", "", "ray://127.0.0.1:10001", "127.0.0.1"])
def test_gerund_never_starts_a_cluster(command, clips, tiny_options, address, monkeypatch):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    done = command("label", clips, "-a", "red, blue", "--ray", address, *tiny_options)

    assert (done.code, "--ray takes auto" in done.err) == (2, True)


def test_a_worker_with_other_models_refuses():
    assert "the same gerund, libraries and models" in str(on_a_worker([], keys=["other"]))


def test_features_of_another_file_are_not_believed(clips):
    (found,) = on_a_worker([red := str(clips / "red.mp4")])

    found.save(red, None)
    with pytest.raises(VideoError, match="the worker read another file"):
        found.save(str(clips / "blue.mp4"), None)


@pytest.mark.heavy
def test_two_nodes_lose_one_and_give_one_machines_answers(clips, tiny, converted, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*local_cluster.ISOLATED, "true"]).returncode:
        pytest.skip("this machine makes no network namespaces")
    sources, lines = sorted(clips.iterdir()), ["path,id,end", "gone.mp4,gone,", "list.csv,text,"]
    for number in range(240):
        (clips / f"{number}.mp4").write_bytes(sources[number % 3].read_bytes() + bytes(number))
        lines.append(f"{number}.mp4,{number},{'0.3' * (number % 2)}")
    (clips / "list.csv").write_text("\n".join(lines))
    (workers_cache := tmp_path / "workers").mkdir()
    (workers_cache / "gerund-models").symlink_to(converted)

    script = Path(__file__).with_name("on_a_cluster.py")
    subprocess.run(
        [*local_cluster.ISOLATED, sys.executable, script, tiny["appearance"], workers_cache],
        cwd=clips,
        env=os.environ | {"PYTHONPATH": os.path.dirname(local_cluster.__file__)},
        check=True,
        timeout=300,
    )


@pytest.mark.parametrize("seconds", [4, 12])
def test_a_workers_windows_are_used_and_stored_whole(tmp_path, seconds, described):
    path = str(write(tmp_path / "a.mp4", sequence(("red", seconds), ("blue", seconds)), rate=1))
    (found,) = on_a_worker([path])
    described.clear()

    with Session(Config("colour", descriptors=Colour)) as session:
        pooler, video = session.ensemble().pooler(), VideoInput.of(path)
        (remote,) = session.pool_each([replace(video, cache=found)], pooler)
        found.save(path, session.store)
        (stored,) = session.pool_each([video], pooler)

    assert remote.windows.spans == stored.windows.spans == windows(2 * seconds)
    assert described == []
