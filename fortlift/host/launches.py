"""What every call that launches a loop needs."""

from fortlift.frontend.fortran.statements import Statement
from fortlift.host.arguments import describe_argument
from fortlift.host.decisions import HostLaunch
from fortlift.host.literals import string
from fortlift.host.output import Output
from fortlift.host.outsiders import Outsiders


def describe_launch(
    launch: HostLaunch, at: Statement, device: str, outsiders: Outsiders, output: Output
) -> tuple[list[str], str]:
    """The lines that hand over the loop's arguments, and the arguments that tell the runtime which loop it is."""
    lines = [line for argument in launch.arguments for line in describe_argument(argument, at, outsiders)]
    return lines, f"{output.place(at)}, {string(device)}, {output.loop_name(at, launch.call.symbol)}"
