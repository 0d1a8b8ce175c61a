"""Models on an engine: chosen by role, shared, and loaded when they are first needed."""

import os
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple, TypeVar, cast

import numpy as np

from gerund.errors import ModelError, UsageError, are_installed, require
from gerund.files import File
from gerund.io.language import ENGLISH
from gerund.linalg import Array, Floats
from gerund.models.backends.base import Engine, Network
from gerund.models.backends.devices import PYTORCH_MODULES, choose_engine
from gerund.models.registry import find_model
from gerund.models.spec import PYTORCH_KINDS, Kind, Model, Tower
from gerund.store import Store
from gerund.threads import once

_FOR_TRACED_MODELS = (*PYTORCH_MODULES, "timm", "nncf")


class Runner:
    """A model on an engine. It loads each tower when first needed, so stored answers need none."""

    def __init__(self, model: Model, engine: Engine, store: Store | None = None) -> None:
        """The store keeps the embeddings of texts."""
        self.store = store or Store()
        self.model, self.engine, self.precision = model, engine, engine.precision(model)
        self.key = f"{model.revision}/{self.precision}"
        self.static_int8 = self.precision.endswith("-lean")
        self.prepare = once(lambda: engine.prepare(model))
        self.stores_texts = True
        self.stays_loaded = False
        self._networks: dict[Tower, Network] = {}
        self._loading = Lock()

    def tokenizer_folder(self) -> Path:
        return self.engine.prepare(self.model, "tokenizer.*")

    def load(self, tower: Tower) -> Network:
        with self._loading:
            if tower not in self._networks:
                self._networks[tower] = self.engine.load(self.model, tower)
            return self._networks[tower]

    def unload(self, *towers: Tower) -> None:
        """Without any, all of them."""
        with self._loading:
            for tower in towers or [*self._networks]:
                self._networks.pop(tower, None)

    def run(self, tower: Tower, *inputs: Array) -> list[Floats]:
        outputs = self.load(tower)(*inputs)
        if not all(np.isfinite(output).all() for output in outputs):
            raise ModelError(
                f"{self.model.source} overflows in {self.precision}; "
                "use --device cpu --engine torch"
            )
        return outputs


AnyRunner = TypeVar("AnyRunner", bound=Runner)


class Role(NamedTuple):
    """A job that `--model` can give to another model."""

    name: str
    kind: Kind
    default: str


class ModelPool:
    """Every model that a session has loaded. All its methods and tasks share them."""

    def __init__(self, device: str, engine: str, store: Store) -> None:
        self.engine = cache(partial(choose_engine, device, engine))
        """Gives the engine, from whether fp32 is needed."""
        self._store = store
        self._runners: dict[tuple[Model, Engine], Runner] = {}
        self.keeps_text_towers = False
        """It is set where new texts keep coming. Otherwise they are freed once they are used."""

    def runner(self, make: type[AnyRunner], model: Model, engine: Engine) -> AnyRunner:
        runner = self._runners.setdefault((model, engine), make(model, engine, self._store))
        return cast(AnyRunner, runner)

    def unload(self) -> None:
        for runner in [*self._runners.values()]:
            runner.unload()
            runner.engine.free_memory()


class ModelSet:
    """The models that one method takes from the pool, by their roles."""

    def __init__(
        self, pool: ModelPool, choices: Mapping[str, File], language: str, full_precision: bool
    ) -> None:
        """`choices` names another model than the role's default."""
        self.engine, self._pool = pool.engine(full_precision), pool
        self._choices, self._language = choices, language
        self._models: dict[Role, Model] = {}
        self.runners: list[Runner] = []

    def model(self, role: Role) -> Model:
        if role not in self._models:
            self._models[role] = self._find(role)
        return self._models[role]

    def is_optional_model_wanted(self, role: Role) -> bool:
        """Whether to add a model that nothing depends on: if it is installed, or was named."""
        is_installed = role.kind not in PYTORCH_KINDS or are_installed(*_FOR_TRACED_MODELS)
        return is_installed or role.name in self._choices

    def _find(self, role: Role) -> Model:
        name = os.fspath(self._choices.get(role.name, role.default))
        if role.kind in PYTORCH_KINDS:
            require("torch", f"PyTorch, which the model {name} needs,", *_FOR_TRACED_MODELS)
        model = find_model(name)
        if model.kind != role.kind:
            raise UsageError(f"{role.name} takes {role.kind} models, and {name} is {model.kind}")
        if model.is_english_only and self._language != ENGLISH:
            raise UsageError(f"{name} reads English only; use {role.default}")
        return model

    def runner(self, make: type[AnyRunner], choice: Role | Model) -> AnyRunner:
        model = self.model(choice) if isinstance(choice, Role) else choice
        runner = self._pool.runner(make, model, self.engine)
        self.runners += [runner] * (runner not in self.runners)
        return runner

    def prepare(self) -> None:
        """Comes last, so that every choice is checked before the first download starts."""
        for runner in self.runners:
            runner.stays_loaded = self._pool.keeps_text_towers
            runner.prepare()
