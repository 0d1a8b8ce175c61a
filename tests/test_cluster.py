"""Ray runs only in a network namespace that has nothing but loopback."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import local_cluster
import pytest
from footage import sequence, write
from own import Colour

from gerund.features import pipeline
from gerund.features.inputs import VideoInput
from gerund.tasks.ray.worker import ClusterError, Worker, WorkerResources, keys_of, worker_resources
from gerund.types import Settings
from gerund.video.sampling import windows

RECIPE = Recipe("colour", "en", [Colour], [], [], False, None, Settings(), {}, "cpu", "auto")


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


def test_a_worker_with_other_models_refuses(monkeypatch):
    monkeypatch.setenv("GERUND_CORES", "1")
    job = RECIPE.build(False).job
    worker = Worker(Brief(RECIPE, job.plan, [f"{keys_of(job)[0]}-other"], os.getcwd(), 1))

    assert "the same gerund, libraries and models" in str(worker.examine([]))


def test_findings_on_another_file_are_not_believed(clips):
    red, blue = (VideoInput(str(clips / f"{name}.mp4"), name) for name in ("red", "blue"))
    job = RECIPE.build(True).job
    (findings,) = pipeline.examine([red], replace(job, use_store=False))

    with closing(
        pipeline.describe([replace(each, findings=findings) for each in (red, blue)], job)
    ) as results:
        right, wrong = results
    assert right.pooled["colour"].argmax() == 0
    assert "the worker read another file" in wrong.error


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
def test_a_workers_findings_on_windows_are_stored_whole(tmp_path, seconds, described):
    video = str(write(tmp_path / "a.mp4", sequence(("red", seconds), ("blue", seconds)), rate=1))
    footage = VideoInput(video, video)
    (found,) = pipeline.examine([footage], RECIPE.build(False).job)
    described.clear()

    (remote,) = pipeline.describe([replace(footage, findings=found)], RECIPE.build(True).job)
    (stored,) = pipeline.describe([footage], RECIPE.build(True).job)

    assert remote.pooled[PARTS].spans == stored.pooled[PARTS].spans == windows(2 * seconds)
    assert described == []
