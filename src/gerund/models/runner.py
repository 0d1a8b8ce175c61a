"""A model on an engine."""

from pathlib import Path
from threading import Lock

import numpy as np

from gerund.errors import ModelError
from gerund.models.engine import Engine, Network
from gerund.models.model import Model, Tower
from gerund.once import once
from gerund.vectors import Array, Floats


class Runner:
    """Loads each tower when it is first needed, so that stored answers need none."""

    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self.engine, self.precision = model, engine, engine.precision(model)
        self.key = f"{model.revision}/{self.precision}"
        self.is_lean = self.precision.endswith("-lean")
        self.prepare = once(lambda: engine.prepare(model))
        self.stores_texts = True
        self.stays_loaded = False
        """Set where new texts keep coming."""
        self._networks: dict[Tower, Network] = {}
        self._loading = Lock()

    def tokenizer_folder(self) -> Path:
        return self.engine.prepare(self.model, "tokenizer.*")

    def load(self, tower: Tower) -> Network:
        with self._loading:
            if tower not in self._networks:
                self._networks[tower] = self.engine.load(self.model, tower)
            return self._networks[tower]

    def unload(self, tower: Tower) -> None:
        with self._loading:
            self._networks.pop(tower, None)

    def run(self, tower: Tower, *inputs: Array) -> list[Floats]:
        outputs = self.load(tower)(*inputs)
        if not all(np.isfinite(output).all() for output in outputs):
            raise ModelError(
                f"{self.model.source} overflows in {self.precision}; "
                "use --device cpu --engine torch"
            )
        return outputs
