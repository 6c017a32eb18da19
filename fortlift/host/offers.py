"""Work that was written for the CPU's threads. Its text stays as it is, and runs unless the device has done it."""

from dataclasses import replace

from fortlift.diagnostics import Remark
from fortlift.host import account
from fortlift.host.decisions import Decision
from fortlift.host.launches import describe_launch
from fortlift.host.output import Output
from fortlift.host.outsiders import Outsiders


def rewrite_offer(decision: Decision, device: str, output: Output) -> None:
    region, placement, launch = decision.region.node, decision.placement, decision.launch
    is_team = decision.region.directive.offer == "team"
    if launch:
        outsiders = Outsiders(decision.region.originals, output)
        opening, loop = describe_launch(launch, placement.first, device, outsiders, output)
        opening.append(f"if (fortlift_offer({loop}, {int(is_team)}_8, {int(output.must_offload)}_8)) then")
        closing = [f"call fortlift_ran_offer({int(is_team)}_8)", "end if"]
    else:
        opening, closing = [output.counting(placement, every_thread=is_team)], []
        output.remarks.append(Remark(placement.position, f"kept on the CPU: {placement.reason}"))
    output.splicer.replace(region.first, output.calling(region.first, opening))
    output.splicer.replace(region.last, output.calling(region.first, closing))
    steps = account.of_offer(decision, device)
    output.account += steps
    in_region = replace(placement, account="\n".join(steps), region=region.first.position, is_on_host_data=True)
    output.placements.append(replace(in_region, conditions=() if output.must_offload else ("an estimate",)))
