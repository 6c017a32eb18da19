"""Regions whose loops may all be deferred before their text is entered, which would make deferred work run."""

from collections.abc import Sequence

from fortlift.frontend.directives.liveness import RESULT_CLAUSES
from fortlift.frontend.directives.loops import private_to
from fortlift.host.decisions import Decision
from fortlift.host.regions import TargetRegion

_ONLY_THREADS = frozenset({"target", "teams", "parallel", "barrier", "workshare", "workdistribute"})


def can_launch_ahead(region: TargetRegion, decisions: Sequence[Decision]) -> bool:
    """Whether the text does nothing but launch them, and none changes a copy that only the text has."""
    in_loops = {node for each in decisions for node in each.candidate.whole.walk()}
    around = [node for node in region.node.walk() if node not in in_loops]
    for directive in (node.directive for node in around):
        if not directive or not _ONLY_THREADS.issuperset(directive.words) or directive.all(*RESULT_CLAUSES):
            return False
    copies = private_to(around, region.liveness) | region.environment.firstprivate
    arguments = (argument for each in decisions if each.launch for argument in each.launch.arguments)
    changed = (each.variable.home for each in arguments if "written" in each.roles and "temporary" not in each.roles)
    return all(each.launch for each in decisions) and not any(home and home.parts[0].name in copies for home in changed)
