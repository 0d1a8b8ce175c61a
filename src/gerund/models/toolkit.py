"""The models of one run: chosen by role, shared, and fetched together."""

import os
from collections.abc import Mapping
from typing import NamedTuple, TypeVar, cast

from gerund.actions.language import ENGLISH
from gerund.errors import UsageError
from gerund.models.engine import Engine
from gerund.models.model import Kind, Model
from gerund.models.registry import find_model
from gerund.models.runner import Runner
from gerund.paths import File

AnyRunner = TypeVar("AnyRunner", bound=Runner)


class Role(NamedTuple):
    """A job that `--model` can give to another model."""

    name: str
    kind: Kind
    default: str


class Toolkit:
    def __init__(
        self, engine: Engine, choices: Mapping[str, File], language: str = ENGLISH
    ) -> None:
        self.engine, self._choices, self._language = engine, choices, language
        self._models: dict[Role, Model] = {}
        self._runners: dict[Model, Runner] = {}

    def model(self, role: Role) -> Model:
        if role not in self._models:
            self._models[role] = self._find(role)
        return self._models[role]

    def _find(self, role: Role) -> Model:
        name = os.fspath(self._choices.get(role.name, role.default))
        model = find_model(name)
        if model.kind != role.kind:
            raise UsageError(f"{role.name} takes {role.kind} models, and {name} is {model.kind}")
        if model.is_english_only and self._language != ENGLISH:
            raise UsageError(f"{name} reads English only; use {role.default}")
        return model

    def runner(self, make: type[AnyRunner], choice: Role | Model) -> AnyRunner:
        model = self.model(choice) if isinstance(choice, Role) else choice
        if model not in self._runners:
            self._runners[model] = make(model, self.engine)
        return cast(AnyRunner, self._runners[model])

    @property
    def runners(self) -> list[Runner]:
        return list(self._runners.values())

    def prepare(self) -> None:
        """Comes last, so that every choice is checked before the first download starts."""
        for runner in self.runners:
            runner.prepare()
