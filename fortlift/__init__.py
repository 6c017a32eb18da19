"""fortlift compiles Fortran with OpenMP `target` loops, and StableHLO models, for NPUs."""

from importlib import import_module

TYPE_CHECKING = False  # importing typing would slow every command
if TYPE_CHECKING:
    from fortlift.diagnostics import FortliftError
    from fortlift.driver.model import evaluate_model, load_model, run_model
    from fortlift.tensor.model import Model
    from fortlift.tensor.passes.pipeline import Pass, optimize

__version__ = "0.1.0"
__all__ = ["FortliftError", "Model", "Pass", "__version__", "evaluate_model", "load_model", "optimize", "run_model"]

_HOMES = {
    "FortliftError": "diagnostics",
    "Model": "tensor.model",
    "Pass": "tensor.passes.pipeline",
    "optimize": "tensor.passes.pipeline",
    "evaluate_model": "driver.model",
    "load_model": "driver.model",
    "run_model": "driver.model",
}


def __getattr__(name: str) -> object:
    """These need NumPy, so each is imported when it is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fortlift' has no attribute '{name}'")
    return getattr(import_module(f"fortlift.{_HOMES[name]}"), name)
