"""The NPU as Linux shows it. `root` is where /sys and /dev are."""

import os
import resource
from dataclasses import dataclass
from pathlib import Path

from fortlift.devices import AIE_CHIPS, AieDevice
from fortlift.diagnostics import FortliftError

_AMD = "0x1022"
_SUPPORTED = {f"{chip.pci_device:#06x}": chip for chip in AIE_CHIPS}
_LATER = ("0x17f0", "0x17f1", "0x17f2", "0x17f3")  # PCI devices, from amd/xdna-driver's amdxdna_pci_drv.c
_XRTS_OWN_MIB = 64
LIFT_THE_LIMIT = "put `* - memlock unlimited` in /etc/security/limits.d/npu.conf and log in again"


@dataclass(frozen=True)
class Chip:
    root: Path
    folder: Path  # of its PCI device
    device: AieDevice | None  # None if fortlift writes no code for it

    @property
    def firmware(self) -> str | None:
        return read_attribute(self.folder / "fw_version")

    def require_supported(self) -> AieDevice:
        if not self.device:
            known = ", ".join(f"{chip.series} ({chip.family})" for chip in AIE_CHIPS)
            raise FortliftError(f"this machine's NPU is XDNA2 or later, and fortlift writes code only for {known}")
        return self.device

    def node(self) -> Path:
        """Raises unless the driver has taken the chip."""
        if name := next((entry.name for entry in self.folder.glob("accel/accel*")), None):
            return self.root / "dev/accel" / name
        raise FortliftError(
            "the amdxdna driver has not taken the NPU; use Linux 6.14 or later, or install amdxdna-dkms, "
            "and see `sudo dmesg | grep amdxdna`"
        )

    def usable_node(self) -> Path:
        if not (node := self.node()).exists():
            raise FortliftError(f"{node} is missing; a container needs `--device {node}`")
        if not os.access(node, os.R_OK | os.W_OK):
            raise FortliftError(f"you may not use {node}; run `sudo usermod -aG render $USER`, and log in again")
        return node


def find_chip(root: Path = Path("/")) -> Chip | None:
    for folder in sorted(root.glob("sys/bus/pci/devices/*")):
        device = read_attribute(folder / "device")
        if device in (*_SUPPORTED, *_LATER) and read_attribute(folder / "vendor") == _AMD:
            return Chip(root, folder, _SUPPORTED.get(device))
    return None


def require_locked_memory() -> float | None:
    """The MiB that XRT leaves for device data; None if there is no limit. A program may go up to its hard limit."""
    if (limit := resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]) == resource.RLIM_INFINITY:
        return None
    if (mib := limit / 2**20) <= _XRTS_OWN_MIB:
        raise FortliftError(
            f"locked memory is limited to {mib:g} MiB, too little for XRT's own {_XRTS_OWN_MIB} MiB; {LIFT_THE_LIMIT}"
        )
    return mib - _XRTS_OWN_MIB


def read_attribute(file: Path) -> str | None:
    try:
        return file.read_bytes().decode(errors="replace").strip()
    except OSError:
        return None
