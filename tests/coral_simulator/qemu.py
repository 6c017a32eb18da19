"""Runs a Coral ELF on QEMU, which shares no code with fortlift's simulator, and holds the two to the same result."""

import struct
import subprocess
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from fortlift.backend_coral.toolchain import read_layout
from fortlift.devices import CORAL, CoralDevice
from fortlift.driver import coral_simulator
from fortlift.simulator.coral.wrapper import Counters
from tests.support import PATIENCE_S

# Like the simulator, QEMU is to fill agnostic elements with ones.
CPU = "rv32,c=false,a=false,d=false,Zve32f=true,vlen=128,elen=32,vext_spec=v1.0,rvv_ta_all_1s=true,rvv_ma_all_1s=true"
READ_MINSTRET = (0xB0202573).to_bytes(4, "little")  # csrr a0, minstret
TP, A0 = 4, 10
PACKET_BYTES = 2000


class Debugger:
    """GDB's remote protocol, on QEMU's standard input and output."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.received = b""

    def ask(self, packet: str) -> str:
        self.process.stdin.write(f"+${packet}#{sum(packet.encode()) % 256:02x}".encode())
        self.process.stdin.flush()
        while b"#" not in self.received[:-2]:
            more = self.process.stdout.read1()
            assert more, f"QEMU ended: {self.process.stderr.read().decode()}"
            self.received += more
        reply, _, self.received = self.received.partition(b"#")
        return reply.partition(b"$")[2].decode()

    def write(self, address: int, data: bytes) -> None:
        for start in range(0, len(data), PACKET_BYTES):
            part = data[start : start + PACKET_BYTES]
            assert self.ask(f"M{address + start:x},{len(part):x}:{part.hex()}") == "OK"

    def read(self, address: int, size: int) -> bytes:
        starts = range(0, size, PACKET_BYTES)
        return bytes.fromhex("".join(self.ask(f"m{address + at:x},{min(PACKET_BYTES, size - at):x}") for at in starts))


def jump(distance: int) -> int:
    bits = distance % 2**21
    return 0x6F | bits & 0xFF000 | (bits >> 11 & 1) << 20 | (bits >> 1 & 0x3FF) << 21 | bits >> 20 << 31


def avoid_truncating_conversions(qemu: Debugger, code_bytes: int) -> None:
    """QEMU 7.2 aborts at vfcvt.rtz, so each becomes a detour that sets frm for a plain vfcvt.

    The detours add their extra instructions up in tp, which programs for Coral never use.
    """
    before = (0x34021073, 0x0020D273)  # csrw mscratch, tp; fsrmi tp, 1
    after = (0x00221073, 0x34002273, 0x00720213)  # fsrm tp; csrr tp, mscratch; addi tp, tp, 7
    free = code_bytes
    for index, (word,) in enumerate(struct.iter_unpack("<I", qemu.read(0, code_bytes))):
        if word & 0xFC07707F == 0x48031057:
            qemu.write(4 * index, struct.pack("<I", jump(free - 4 * index)))
            qemu.write(free, struct.pack("<7I", *before, word & ~0x30000, *after, jump(4 * index + 4 - (free + 24))))
            free += 28


def run_on_qemu(
    elf: Path, inputs: Mapping[str, bytes], outputs: Iterable[str], device: CoralDevice = CORAL
) -> tuple[dict[str, bytes], int]:
    """The contents of the output symbols, and the number of instructions. QEMU has no DMA engine."""
    symbol = coral_simulator.load(elf.read_bytes(), device).symbol
    command = ["qemu-system-riscv32", "-M", "none", "-m", f"{device.external.end >> 20}M", "-cpu", CPU]
    command += ["-nodefaults", "-display", "none", "-S", "-gdb", "stdio", "-icount", "shift=0,sleep=off"]
    command += ["-device", f"loader,file={elf},cpu-num=0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        watchdog = threading.Timer(PATIENCE_S, process.kill)
        watchdog.start()
        try:
            qemu = Debugger(process)
            avoid_truncating_conversions(qemu, read_layout(elf, device).itcm)
            for name, data in inputs.items():
                qemu.write(symbol(name)[0], data)
            qemu.write(symbol("_halt")[0], READ_MINSTRET)  # in place of mpause, which QEMU lacks; _fault comes next
            assert qemu.ask(f"Z0,{symbol('_fault')[0]:x},4") == "OK"
            qemu.ask("c")
            status = qemu.read(*symbol("_ret"))
            assert status == bytes(4), f"on QEMU the program trapped or failed, with _ret {status[::-1].hex()}"
            registers = struct.unpack_from("<32I", bytes.fromhex(qemu.ask("g")))
            return {name: qemu.read(*symbol(name)) for name in outputs}, registers[A0] - registers[TP]
        finally:
            watchdog.cancel()
            process.kill()


def run_on_both(
    elf: Path, inputs: Mapping[str, bytes], outputs: Iterable[str], device: CoralDevice = CORAL
) -> tuple[dict[str, bytes], Counters]:
    """The simulator's outputs and counters, once QEMU has given the same bits in as many instructions."""
    machine = coral_simulator.load(elf.read_bytes(), device)
    for name, data in inputs.items():
        machine.write(name, data)
    counters = machine.run()
    results = {name: machine.read(name) for name in outputs}
    expected, instructions = run_on_qemu(elf, inputs, results, device)
    for name, data in results.items():
        if data != expected[name]:
            first = next(
                at for at, (ours, theirs) in enumerate(zip(data, expected[name], strict=True)) if ours != theirs
            )
            raise AssertionError(f"{name} differs from QEMU's at byte {first}")
    assert counters.instructions == instructions
    return results, counters
