"""The explanations as JSON. docs/explain.md describes the keys."""

from collections.abc import Sequence

from fortlift.explain.explanation import Explanation, LaunchAccount, Offload


def as_data(explanations: Sequence[Explanation]) -> dict[str, object]:
    return {"format": 1, "loops": list(map(loop_data, explanations))}


def loop_data(loop: Explanation) -> dict[str, object]:
    return {
        "file": loop.position.file,
        "line": loop.position.line,
        "routine": loop.routine,
        "device": loop.device,
        "reason": loop.reason,
        **({"fused_into": loop.fused_into.line} if loop.fused_into else {}),
        "plan": _plan(loop.offload) if loop.offload else None,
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
