"""`make sim` in a folder that `compile -o` wrote: builds its files, edited or not, for the simulator."""

import tempfile
from pathlib import Path

from fortlift.driver.command_line import parse_command
from fortlift.driver.folder import read_manifest
from fortlift.driver.libraries import Support
from fortlift.driver.makefile import SUPPORT
from fortlift.driver.program import Workshop
from fortlift.driver.release import require_this_release


def rebuild(folder: Path, output: Path) -> int:
    words, units = read_manifest(folder)
    command = parse_command(words)
    require_this_release(command)
    output.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        support = Support.for_command(command, folder / SUPPORT)
        runtimes = {"aie": support.aie_runtime, "coral": support.coral_runtime}
        targets = tuple(target for target, runtime in runtimes.items() if runtime.is_dir())
        workshop = Workshop(command, folder, Path(scratch), support, targets)
        workshop.link([file for unit in units for file in workshop.compile(unit)], output)
    return 0
