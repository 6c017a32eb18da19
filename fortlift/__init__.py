"""fortlift compiles Fortran with OpenMP `target` loops, and StableHLO models, for NPUs. Start with `compile`."""

from importlib import import_module

__version__ = "0.1.0"
__all__ = [
    "Builder",
    "Compiled",
    "FortliftError",
    "Model",
    "Node",
    "Op",
    "Pass",
    "Type",
    "__version__",
    "compile",
    "evaluate_model",
    "load_model",
    "optimize",
    "rule",
    "run_model",
]

_HOMES = {
    "Builder": "tensor.builder",
    "Compiled": "api.compiled",
    "FortliftError": "diagnostics",
    "Model": "tensor.model",
    "Node": "tensor.graph",
    "Op": "ops",
    "Pass": "tensor.passes.pipeline",
    "Type": "ops",
    "compile": "api.entry",
    "evaluate_model": "api.models",
    "load_model": "api.models",
    "optimize": "tensor.passes.pipeline",
    "rule": "api.passes",
    "run_model": "api.models",
}

TYPE_CHECKING = False  # importing typing would slow every command
if TYPE_CHECKING:
    from fortlift.api.compiled import Compiled
    from fortlift.api.entry import compile
    from fortlift.api.models import evaluate_model, load_model, run_model
    from fortlift.api.passes import rule
    from fortlift.diagnostics import FortliftError
    from fortlift.ops import Op, Type
    from fortlift.tensor.builder import Builder
    from fortlift.tensor.graph import Node
    from fortlift.tensor.model import Model
    from fortlift.tensor.passes.pipeline import Pass, optimize
else:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name):
        """These need NumPy, so each is imported when it is first used."""
        if name not in _HOMES:
            raise AttributeError(f"module 'fortlift' has no attribute '{name}'")
        return getattr(import_module(f"fortlift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
