"""A network without its weights, as the JSON that Keras writes."""

import json
from typing import Any

from breakout.errors import InputError

# Layers of Keras's own that wrap someone's code.
_WRAPPERS = ("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")


def check_architecture(architecture: str, source: object) -> None:
    """Refuse a network that is not made of Keras's own parts, since opening it would run code."""

    def check(part: dict[str, Any]) -> dict[str, Any]:
        name, registered = part.get("class_name"), str(part.get("registered_name"))
        if "module" in part and name:
            own = str(part["module"]).partition(".")[0] == "keras" and ">" not in registered
            if name in _WRAPPERS or not own:
                raise InputError(
                    f"{source} uses {part['config'] if name == 'function' else name}, which would "
                    "not open in Keras's safe mode without its source. "
                    "Use keras.layers and keras.ops, which do."
                )
        return part

    # How a model was compiled is left out, since that is never loaded.
    model = json.loads(architecture) | {"compile_config": None}
    json.loads(json.dumps(model), object_hook=check)
