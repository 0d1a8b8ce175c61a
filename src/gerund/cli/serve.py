"""`gerund serve`."""

from typing import Annotated

from typer import Argument, Option

from gerund.cli import options
from gerund.extras import require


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
    model: options.Models = None,
    device: options.Device = "auto",
    engine: options.Engine = "auto",
) -> None:
    """Label, search and correct a folder on a local page."""
    require("web", "The page", "fastapi", "uvicorn")
    from gerund.actions.action_list import action_list
    from gerund.web import server

    typed = str(options.chosen_actions(actions, None)) if actions else None
    if typed is not None:
        action_list(typed, language)  # so that a wrong list is told here
    keywords = {
        "method": method,
        "language": language,
        "strictness": strictness,
        "forced_choice": forced_choice,
        "observers": observer or (),
        "models": options.chosen_models(model),
        "device": device,
        "engine": engine,
    }
    server.serve(folder, port, upload_limit, not no_browser, typed, keywords)
