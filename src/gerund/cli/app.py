"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from gerund.cli import admin, evaluate, export, label, paper, search, teach, timeline, watch
from gerund.cli.options import with_groups
from gerund.errors import GerundError, UsageError, cause
from gerund.messages import log, notice
from gerund.version import __version__

app = typer.Typer(
    help="Name actions in words and find them in video, with no training.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(label.label, timeline.timeline, watch.watch, search.search, admin.serve, export.export),
    *(teach.teach, evaluate.evaluate, paper.sentences, paper.train_observer, admin.models),
):
    app.command()(with_groups(command))
app.add_typer(admin.cache, name="cache")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"gerund {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(f"gerund: {record.getMessage()}", sys.stderr)


def run() -> int:
    """Carry out the command line, and return the exit code."""
    log.handlers, log.propagate = [_AboveProgressBars()], False
    try:
        app(prog_name="gerund")
    except SystemExit as ending:
        return int(ending.code or 0)
    except GerundError as error:
        notice(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        notice(f"{error.filename}: {cause(error)}" if error.filename else cause(error))
        return 1
    return 0


def _stop(number: int, frame: object) -> None:
    """Unwinds as Ctrl-C does, so that no partial file or download stays behind."""
    raise SystemExit(128 + number)


def main() -> None:
    # Scoring is too small for threads, and OpenBLAS's idle ones spin on the models' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    code = 1
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # `nohup` ignores one.
            signal.signal(number, _stop)

    # Registered first, so that it runs after the libraries' own handlers.
    @atexit.register
    def leave_without_freeing_models() -> None:
        """Freeing them would take a fifth of a short run."""
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)

    code = run()
