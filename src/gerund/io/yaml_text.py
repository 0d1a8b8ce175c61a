"""Reads YAML in which every value is text."""

from typing import Any

import yaml

from gerund.errors import UsageError
from gerund.io.text import unique_keys


class _TextLoader(yaml.BaseLoader):
    """Leaves `no`, `on` and `1.10` as text, and builds no objects."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return unique_keys(self.construct_pairs(node, deep))


def load_yaml(text: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"line {line} is not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UsageError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None
