"""The explanations as JSON. docs/explain.md describes the keys."""

from collections.abc import Sequence

from fortlift.explain import facts
from fortlift.explain.explanation import ChainAccount, Explanation, LaunchAccount, Offload, RunAccount


def as_data(explanations: Sequence[Explanation]) -> dict[str, object]:
    has_report = any(loop.run for loop in explanations)
    chains = {"chains": list(map(_chain, facts.chains(explanations)))} if has_report else {}
    return {"format": 1, "loops": list(map(loop_data, explanations)), **chains}


def loop_data(loop: Explanation) -> dict[str, object]:
    return {
        "file": loop.position.file,
        "line": loop.position.line,
        "routine": loop.routine,
        "device": loop.device,
        "reason": loop.reason,
        **({"fused_into": loop.fused_into.line} if loop.fused_into else {}),
        "plan": _plan(loop.offload) if loop.offload else None,
        **({"run": _run(loop.run)} if loop.run else {}),
    }


def _run(run: RunAccount) -> dict[str, object]:
    return {
        "runs": run.runs,
        "host_runs": run.host_runs,
        "chained_runs": run.chained_runs,
        "launches": run.launches,
        "cycles": run.cycles,
        "estimated_cycles": None if run.estimate is None else round(run.estimate),
        "modelled_seconds": run.seconds,
        "pays": run.payoff and run.payoff.pays,
        "speedup": run.payoff and float(f"{run.payoff.speedup:.3g}"),
    }


def _chain(chain: ChainAccount) -> dict[str, object]:
    return {
        "loops": [{"file": position.file, "line": position.line} for position in chain.loops],
        "steps": chain.steps,
        "passes": chain.passes,
        "cycles": chain.cycles,
        "estimated_cycles": chain.estimate,
        "limit": chain.limit,
        "loaded": list(chain.loaded),
        "stored": list(chain.stored),
        "kept": list(chain.kept),
    }


def _plan(offload: Offload) -> dict[str, object]:
    payoff = offload.built.payoff
    return {
        "guarded": bool(offload.guards),
        "pays": payoff.pays,
        "pays_from": payoff.from_iterations,
        "speedup": float(f"{payoff.speedup:.3g}"),
        "launches": list(map(_launch, offload.built.launches)),
    }


def _launch(launch: LaunchAccount) -> dict[str, object]:
    pace, mesh = launch.pace, launch.mesh
    kernels = mesh.working if mesh else ()
    return {
        "strategy": launch.strategy,
        "cores": launch.cores,
        "tile": dict(launch.tile),
        "lanes": launch.lanes,
        "lanes_along": launch.lanes_along,
        "stages": [
            {"operations": list(stage.operations), "cores": [list(k.place or ()) for k in kernels if k.stage == number]}
            for number, stage in enumerate(mesh.stages if mesh else ())
        ],
        "memory": [{"name": each.name, "bytes": each.used, "capacity": each.capacity} for each in launch.memories],
        "estimate": {
            "extents": dict(pace.extents),
            "cycles": round(pace.cycles),
            "limit": pace.limit,
            "assumed": pace.is_assumed,
        },
    }
