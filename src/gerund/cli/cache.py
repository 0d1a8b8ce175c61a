"""`gerund cache`."""

from typing import Annotated

import typer

from gerund.messages import notice, printable, size_text

app = typer.Typer(help="Show or clear what gerund has stored.")


@app.callback(invoke_without_command=True)
def _show_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        show()


@app.command()
def show() -> None:
    """Say where the cache is and what it holds."""
    from gerund.folders import cache_folder
    from gerund.models.converted import converted_sizes
    from gerund.store import FORMAT_VERSION, summarise_store

    store = summarise_store()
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


@app.command()
def clear(
    models: Annotated[bool, typer.Option("--models", help="Also the converted models.")] = False,
) -> None:
    """Delete the stored descriptions and text embeddings."""
    from gerund.models.converted import clear_converted
    from gerund.store import clear_store

    clear_store()
    if models:
        clear_converted()
    notice("cleared the store" + (" and the converted models" if models else ""))
