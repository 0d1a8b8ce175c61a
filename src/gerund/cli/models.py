"""`gerund models`."""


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
