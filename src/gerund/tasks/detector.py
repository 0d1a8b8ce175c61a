"""A detector: actions, options and the features of examples, in one safetensors file.

It holds no code, no pictures and no paths. The learner is fitted to the features when they are
read, so more examples can join them.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gerund.descriptors.paper.observer_file import identity_of
from gerund.errors import UsageError, cause
from gerund.files import File
from gerund.io.actions import NONE, ActionList, action_list
from gerund.scoring.ensemble import Ensemble
from gerund.scoring.examples import Examples
from gerund.scoring.pooling import Pooled
from gerund.video.sampling import region_of

FORMAT_VERSION = 1
SUFFIX = ".gerund"

_VERSION_KEY, _FEATURES = "gerund-detector", "features/"


@dataclass(frozen=True)
class Detector:
    actions: ActionList
    method: str
    region: tuple[int, ...] | None
    strictness: float | None
    thresholds: tuple[float, ...]
    """The least score of each action, if there are any."""
    models: Mapping[str, str]
    """By role, the hub id of each model that is not the usual one. A folder has none."""
    identities: Mapping[str, str]
    """Of what made the features: by role each model's, and by name each custom descriptor's."""
    contents: tuple[tuple[int, str], ...]
    """The size and hash of each video that it learned from, so that no test uses those."""
    examples: Examples

    def as_bytes(self) -> bytes:
        from safetensors.numpy import save

        card = {name: each for name, each in vars(self).items() if name != "examples"}
        card["actions"] = asdict(self.actions)
        arrays = {"labels": self.examples.labels, "sources": self.examples.sources}
        arrays = {name: each.astype(np.int32) for name, each in arrays.items()}
        arrays["overhangs"] = self.examples.overhangs.astype(np.float32)
        for name, values in self.examples.pooled.values.items():
            # A custom descriptor's numbers may be of any size. The others were stored in 16 bits.
            kind = np.float32 if f"descriptor {name}" in self.identities else np.float16
            arrays[_FEATURES + name] = np.stack([*values]).astype(kind)
        return save(arrays, {_VERSION_KEY: str(FORMAT_VERSION), "card": json.dumps(card)})

    def check_fits(self, ensemble: Ensemble) -> None:
        """Features of another model would be noise to it."""
        for name, own in identities_of(ensemble).items():
            if self.identities.get(name) != own:
                what, option = f"model for {name}", f"--model {name}=MODEL"
                if name.startswith("descriptor "):
                    what, option = f"version of the {name}", "--descriptor"
                raise UsageError(
                    f"the detector was taught with another {what}; give that one with {option}, "
                    "or teach it again"
                )
        if self.examples.pooled.values.keys() != ensemble.descriptors.keys():
            raise UsageError("the detector is damaged: its features are not those of its method")


def identities_of(ensemble: Ensemble) -> dict[str, str]:
    terms, models = ensemble.method.terms, ensemble.context.models
    roles = (role for term in terms for role in term.factory.capabilities.roles)
    found = {role.name: identity_of(models.model(role)) for role in roles}
    return found | {f"descriptor {t.descriptor}": str(t.custom.version) for t in terms if t.custom}


def read_detector(file: File) -> Detector:
    from safetensors import SafetensorError, safe_open

    try:
        Path(file).open("rb").close()  # Its error is plainer than that of safetensors.
        with safe_open(file, "numpy") as opened:
            metadata = opened.metadata() or {}
            if (version := int(metadata[_VERSION_KEY])) > FORMAT_VERSION:
                raise UsageError(f"a newer gerund wrote it, in format {version}; upgrade to use it")
            arrays = {name: opened.get_tensor(name) for name in opened.offset_keys()}
        return _checked(json.loads(metadata["card"]), arrays)
    except (OSError, UsageError) as error:
        raise UsageError(f"cannot read the detector {file}: {cause(error)}") from None
    except (SafetensorError, LookupError, ValueError, TypeError, AttributeError):
        raise UsageError(f"{file} is damaged, or is no detector that gerund teach wrote") from None


def _checked(card: Mapping[str, Any], arrays: Mapping[str, Any]) -> Detector:
    own, labels, sources = card["actions"], arrays["labels"], arrays["sources"]
    actions = action_list(dict(zip(own["names"], own["sentences"], strict=True)), own["language"])
    values = {
        name.removeprefix(_FEATURES): each.astype(np.float32)
        for name, each in arrays.items()
        if name.startswith(_FEATURES)
    }
    thresholds = tuple(map(float, card["thresholds"]))
    if not (
        labels.shape == sources.shape == (len(labels),)
        and arrays["overhangs"].shape == (len(labels), 2)
        and NONE <= labels.min() <= labels.max() < len(actions.names)
        and all(
            each.shape[:-1] == labels.shape and np.isfinite(each).all() for each in values.values()
        )
        and len(thresholds) in (0, len(actions.names))
    ):
        raise ValueError
    return Detector(
        actions,
        str(card["method"]),
        card["region"] and region_of(card["region"]),
        card["strictness"],
        thresholds,
        {str(role): str(name) for role, name in card["models"].items()},
        dict(card["identities"]),
        tuple((int(size), str(content)) for size, content in card["contents"]),
        Examples(
            labels.astype(int),
            Pooled({n: [*x] for n, x in values.items()}),
            sources.astype(int),
            arrays["overhangs"],
        ),
    )
