"""`gerund serve`, `gerund models` and `gerund cache`."""

from typing import Annotated

import typer
from typer import Argument, Option

from gerund.cli import options
from gerund.errors import require
from gerund.messages import notice, printable, size_text

cache = typer.Typer(help="Show or clear what gerund has stored.")


def serve(
    folder: Annotated[
        str | None, Argument(metavar="DIR", help="The footage. Without it, only uploads.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="By default 8765, or a free one.")
    ] = None,
    actions: options.TypedActions = None,
    language: options.Language = "en",
    method: options.Method = "default",
    strictness: options.Strictness = None,
    forced_choice: options.ForcedChoice = False,
    upload_limit: Annotated[
        int, Option(min=1, metavar="MB", help="The largest video that the page takes.")
    ] = 2000,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    observer: options.Observers = None,
    *,
    shared: options.ModelOptions,
) -> None:
    """Label, search and correct a folder on a local page."""
    require("web", "The page", "fastapi", "uvicorn")
    from gerund.io.actions import action_list
    from gerund.tasks.session import Config
    from gerund.web.app import serve as start

    typed = str(options.ActionOptions(actions).chosen()) if actions else None
    if typed is not None:
        action_list(typed, language)  # so that a wrong list is told here
    config = Config.of(locals() | shared.keywords() | {"observers": observer or ()})
    start(folder, port, upload_limit, not no_browser, typed, config)


def models() -> None:
    """List the models that have an alias."""
    from rich.console import Console
    from rich.table import Table

    from gerund.models.registry import MODELS

    table = Table(box=None, pad_edge=False)
    for heading in ("Alias", "Kind", "Hugging Face id", "Licence", "Trained on"):
        table.add_column(heading, overflow="fold")
    for alias, model in MODELS.items():
        table.add_row(
            alias, model.kind, model.source, model.licence, ", ".join(model.labelled_data)
        )
    Console(width=120).print(table)


@cache.callback(invoke_without_command=True)
def _show_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        show()


@cache.command()
def show() -> None:
    """Say where the cache is and what it holds."""
    from gerund.files import cache_folder
    from gerund.models.artifacts import converted_sizes
    from gerund.store import FORMAT_VERSION, measure_store

    store = measure_store()
    lines = [
        ("Folder", printable(str(cache_folder()))),
        ("Store", f"{size_text(store.size)}, format {FORMAT_VERSION}"),
        ("Videos", f"{store.videos:,} ({store.hours:.1f} hours)"),
        ("Descriptions", f"{store.descriptions:,}"),
        ("Text embeddings", f"{store.texts:,}"),
    ]
    lines += [
        ("Converted model", f"{name}, {size_text(size)}")
        for name, size in converted_sizes().items()
    ]
    for heading, value in lines:
        print(f"{heading:<17}{value}")


@cache.command()
def clear(
    models: Annotated[bool, typer.Option("--models", help="Also the converted models.")] = False,
) -> None:
    """Delete the stored features and text embeddings."""
    from gerund.models.artifacts import clear_converted
    from gerund.store import clear_store

    clear_store()
    if models:
        clear_converted()
    notice("cleared the store" + (" and the converted models" if models else ""))
