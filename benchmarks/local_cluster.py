"""A real Ray cluster on this machine, in a network namespace that has nothing but loopback."""

import fcntl
import os
import secrets
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

ADDRESS = "127.0.0.1:6379"
# With process ids of its own too, so that nothing of Ray's outlives it.
ISOLATED = (
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)

_SET_FLAGS, _UP = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP


def is_isolated() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"] and os.getpid() == 1


@contextmanager
def cluster(cores: Sequence[int], **variables: str) -> Iterator[None]:
    """A node for each of `cores`, the head first. Only they get the `variables`."""
    if not is_isolated():
        raise RuntimeError(f"run this under: {' '.join(ISOLATED)}")
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with TemporaryDirectory(
        dir="/tmp", ignore_cleanup_errors=True
    ) as home:  # Sockets need short paths.
        # Without this file, the head asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {"HOME": home, "RAY_USAGE_STATS_ENABLED": "0"} | variables
        head = ["--head", "--include-dashboard=false", f"--temp-dir={home}"]
        for number, count in enumerate(cores):
            call = [Path(sys.executable).with_name("ray"), "start", "--disable-usage-stats"]
            call += [f"--num-cpus={count}", "--num-gpus=0", "--object-store-memory=100000000"]
            call += [f"--address={ADDRESS}"] if number else head
            subprocess.run(call, env=environment, check=True, stdout=subprocess.DEVNULL)
        yield


def processes_with(text: str) -> list[int]:
    """The oldest first."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [int(file.parent.name)] * (
                text.encode() in file.read_bytes().partition(b"\0")[0]
            )
    return sorted(found)


def kill_a_worker() -> None:
    os.kill(processes_with("ray::MapWorker")[-1], signal.SIGKILL)


def kill_the_last_node() -> None:
    os.kill(processes_with("raylet/raylet")[-1], signal.SIGKILL)
