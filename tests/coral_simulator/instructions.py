"""Random programs over every instruction of the core. They are assembly text, so the encodings are clang's."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

POOL_BYTES = 4096
RECORD_BYTES = 288  # of each case: v8 to v15, a2, fa2, fflags, vxsat, and 144 bytes that it may store to
STORED = 144

# The forms (vector, integer, immediate, unsigned immediate, float), and the instructions that have them.
INTEGER = {
    "vxi": "vadd vand vor vxor vsaddu vsadd",
    "vx": "vsub vminu vmin vmaxu vmax vssubu vssub vsmul vaaddu vaadd vasubu vasub"
    " vdivu vdiv vremu vrem vmul vmulh vmulhu vmulhsu",
    "xi": "vrsub",
    "vxu": "vsll vsrl vsra vssrl vssra vrgather",
    "xu": "vslideup vslidedown",
    "x": "vslide1up vslide1down",
}
REAL = {
    "vf": "vfadd vfsub vfmul vfdiv vfmin vfmax vfsgnj vfsgnjn vfsgnjx",
    "f": "vfrsub vfrdiv vfslide1up vfslide1down",
}
COMPARE = {"vxi": "vmseq vmsne vmsleu vmsle", "vx": "vmsltu vmslt", "xi": "vmsgtu vmsgt"}
REAL_COMPARE = {"vf": "vmfeq vmfne vmflt vmfle", "f": "vmfgt vmfge"}
ROUNDINGS = ("rne", "rtz", "rdn", "rup", "rmm", "dyn")


@dataclass(frozen=True)
class Template:
    """`{m}` stands for a mask or none, `{i}` and `{u}` for immediates, and `{r}` for a rounding mode."""

    text: str
    widths: tuple[int, ...] = (8, 16, 32)
    most_lmul: int = 8
    element_bits: int | None = None  # of a load or store, where the instruction names them
    fields: int = 1


def forms(table: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """The name, the form's letter and the operand."""
    operands = {"v": "v24", "x": "a1", "i": "{i}", "u": "{u}", "f": "fa1"}
    for letters, names in table.items():
        yield from ((name, letter.replace("u", "i"), operands[letter]) for name in names.split() for letter in letters)


def vector_arithmetic() -> Iterator[Template]:
    wide, real = {"widths": (8, 16), "most_lmul": 4}, {"widths": (32,)}
    for table, limits in ((INTEGER, {}), (COMPARE, {}), (REAL, real), (REAL_COMPARE, real)):
        yield from (Template(f"{name}.v{f} v8, v16, {b}{{m}}", **limits) for name, f, b in forms(table))
    for name, f, b in forms({"vx": "vmacc vnmsac vmadd vnmsub"}):
        yield Template(f"{name}.v{f} v8, {b}, v16{{m}}")
    for name, f, b in forms({"vf": "vfmacc vfnmacc vfmsac vfnmsac vfmadd vfnmadd vfmsub vfnmsub"}):
        yield Template(f"{name}.v{f} v8, {b}, v16{{m}}", **real)
    for name, f, b in forms({"vx": "vwmaccu vwmacc vwmaccsu", "x": "vwmaccus"}):
        yield Template(f"{name}.v{f} v8, {b}, v16{{m}}", **wide)
    for name, f, b in forms({"vx": "vwaddu vwadd vwsubu vwsub vwmul vwmulu vwmulsu"}):
        yield Template(f"{name}.v{f} v8, v16, {b}{{m}}", **wide)
    for name, f, b in forms({"vx": "vwaddu vwadd vwsubu vwsub", "vxu": "vnsrl vnsra vnclipu vnclip"}):
        yield Template(f"{name}.w{f} v8, v16, {b}{{m}}", **wide)
    for name, f, b in forms({"vxi": "vadc vmadc vmerge", "vx": "vsbc vmsbc", "f": "vfmerge"}):
        yield Template(f"{name}.v{f}m v8, v16, {b}, v0", **(real if f == "f" else {}))
    yield from (Template(f"{name}.v{f} v8, v16, {b}") for name, f, b in forms({"vxi": "vmadc", "vx": "vmsbc"}))
    yield from (Template(f"vmv.v.{f} v8, {b}") for _, f, b in forms({"vxi": "vmv"}))

    def each(names: str, operands: str, **limits) -> Iterator[Template]:
        return (Template(f"{name} {operands}", **limits) for name in names.split())

    yield from each("vfsqrt.v vfrsqrt7.v vfrec7.v vfclass.v vfcvt.f.x.v vfcvt.f.xu.v", "v8, v16{m}", **real)
    yield from each("vfcvt.x.f.v vfcvt.xu.f.v vfcvt.rtz.x.f.v vfcvt.rtz.xu.f.v", "v8, v16{m}", **real)
    yield from each("vzext.vf2 vsext.vf2", "v8, v16{m}", widths=(16, 32))
    yield from each("vzext.vf4 vsext.vf4", "v8, v16{m}", widths=(32,))
    reductions = "vredsum.vs vredand.vs vredor.vs vredxor.vs vredminu.vs vredmin.vs vredmaxu.vs vredmax.vs"
    yield from each(reductions, "v8, v16, v24{m}")
    yield from each("vwredsum.vs vwredsumu.vs", "v8, v16, v24{m}", widths=(8, 16))
    yield from each("vfredosum.vs vfredusum.vs vfredmin.vs vfredmax.vs", "v8, v16, v24{m}", **real)
    yield from each("vmand.mm vmnand.mm vmandn.mm vmxor.mm vmor.mm vmnor.mm vmorn.mm vmxnor.mm", "v8, v16, v24")
    yield from each("vmsbf.m vmsif.m vmsof.m viota.m", "v8, v16{m}")
    yield from each("vcpop.m vfirst.m", "a2, v16{m}")
    yield from each("vmv1r.v vmv2r.v vmv4r.v vmv8r.v", "v8, v16")
    yield from map(Template, ("vid.v v8{m}", "vcompress.vm v8, v16, v24", "vmv.s.x v8, a1"))
    yield from (Template(text, **real) for text in ("vfmv.f.s fa2, v16", "vfmv.s.f v8, fa1", "vfmv.v.f v8, fa1"))
    yield Template("vmv.x.s a2, v16", widths=(32,))  # Coral drops a narrower element's sign
    yield Template("vrgatherei16.vv v8, v16, v24{m}", element_bits=16)
    # In place
    yield from map(Template, ("vadd.vv v8, v8, v8{m}", "vslidedown.vi v8, v8, {u}{m}", "vmslt.vv v8, v8, v16{m}"))
    yield Template("vnsrl.wi v8, v8, {u}{m}", **wide)


def vector_memory() -> Iterator[Template]:
    """a3 points into the pool and a4 at the room for stores; a5 is a stride."""
    for bits in (8, 16, 32):
        for fields in (1, 2, 3, 4, 7):
            seg, limits = f"seg{fields}" * (fields > 1), {"element_bits": bits, "fields": fields}
            yield Template(f"vl{seg}e{bits}.v v8, (a3){{m}}", **limits)
            yield Template(f"vl{seg}e{bits}ff.v v8, (a3){{m}}", **limits)
            yield Template(f"vs{seg}e{bits}.v v16, (a4){{m}}", **limits)
            yield Template(f"vls{seg}e{bits}.v v8, (a3), a5{{m}}", **limits)
            yield Template(f"li a5, {bits // 8 * fields}; vss{seg}e{bits}.v v16, (a4), a5{{m}}", **limits)
            for order in "uo":
                yield Template(f"vl{order}x{seg}ei{bits}.v v8, (a3), v24{{m}}", **limits)
                yield Template(f"vs{order}x{seg}ei{bits}.v v16, (a4), v24{{m}}", **limits)
        yield from (Template(f"vl{count}re{bits}.v v8, (a3)") for count in (1, 2, 4, 8))
    yield from (Template(f"vs{count}r.v v16, (a4)") for count in (1, 2, 4, 8))
    yield from map(Template, ("vlm.v v8, (a3)", "vsm.v v16, (a4)", "vsse8.v v16, (a4), zero{m}"))


def scalar() -> Iterator[Template]:
    table = {
        "a2, a0, a1": "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu"
        " andn orn xnor min minu max maxu rol ror",
        "a2, a0, {i}": "addi slti sltiu xori ori andi",
        "a2, a0, {u}": "slli srli srai rori",
        "a2, a0": "clz ctz cpop sext.b sext.h zext.h orc.b rev8",
        "a2, {u}": "lui auipc",
        "a2, {i}(a3)": "lb lh lw lbu lhu",
        "a0, {u}(a4)": "sb sh sw",
        "a0, a1, 1f; li a2, 7; 1:": "beq bne blt bge bltu bgeu",
        "fa2, {i}(a3)": "flw",
        "fa0, {u}(a4)": "fsw",
        "fa2, fa0, fa1, fa2, {r}": "fmadd.s fmsub.s fnmadd.s fnmsub.s",
        "fa2, fa0, fa1, {r}": "fadd.s fsub.s fmul.s fdiv.s",
        "fa2, fa0, {r}": "fsqrt.s",
        "fa2, fa0, fa1": "fsgnj.s fsgnjn.s fsgnjx.s fmin.s fmax.s",
        "a2, fa0, fa1": "feq.s flt.s fle.s",
        "a2, fa0, {r}": "fcvt.w.s fcvt.wu.s",
        "fa2, a0, {r}": "fcvt.s.w fcvt.s.wu",
        "a2, fa0": "fmv.x.w fclass.s",
        "fa2, a0": "fmv.w.x",
        "a2, fflags, {u}": "csrrwi csrrsi csrrci",
        "a2, vl": "csrr",
        "a2, vtype": "csrr",
    }
    return (Template(f"{name} {operands}") for operands, names in table.items() for name in names.split())


def pool(rng: random.Random) -> bytes:
    """Words that are awkward as integers or as floats, and everyday ones."""
    edges = [0, 1, 2, 5, 0x7F, 0x80, 0x7FFF, 0x8000, 0x7FFFFF, 0x800000, 0x200000, 0x3F000000, 0x3F800000, 0x3FC00000]
    edges += [0x40200000, 0x4F000000, 0x4F800000, 0x7E800000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 2**31 - 1]
    kinds = (
        lambda: rng.choice(edges) | rng.getrandbits(1) << 31,
        lambda: rng.getrandbits(32),
        lambda: rng.randrange(-3, 20) % 2**32,
        lambda: int(np.float32(rng.uniform(-100, 100)).view(np.uint32)),
        lambda: int(np.float32(rng.randrange(-(2**13), 2**13) * 2.0 ** rng.randrange(-12, 12)).view(np.uint32)),
    )
    return np.array([rng.choice(kinds)() for _ in range(POOL_BYTES // 4)], np.uint32).tobytes()


def case(template: Template, rng: random.Random) -> tuple[str, str]:
    """A description, and code that runs the instruction on random operands and records all that it may change."""
    indexed = "xei" in template.text or "xseg" in template.text

    def is_legal(bits: int, lmul: Fraction) -> bool:
        emul = lmul * (template.element_bits or bits) / bits
        registers = max(1, lmul if indexed else emul) * template.fields
        return bits <= 32 * lmul and lmul <= template.most_lmul and emul <= 8 and registers <= 8

    lmuls = [Fraction(2) ** power for power in range(-2, 4)]
    bits, lmul = rng.choice([(bits, lmul) for bits in template.widths for lmul in lmuls if is_legal(bits, lmul)])
    length = rng.choice([1000, rng.randint(3 if indexed and bits > 8 else 1, int(128 * lmul / bits))])
    policy = f"{rng.choice(['ta', 'tu'])}, {rng.choice(['ma', 'mu'])}"
    if template.text.startswith(("vslidedown", "vmv.s.x", "vfmv.s.f")):
        policy = "tu, mu"  # QEMU leaves some of their agnostic elements as they were, as it may
    setting = f"e{bits}, m{lmul if lmul >= 1 else f'f{1 / lmul}'}, {policy}"
    text = template.text.format(
        m=rng.choice(["", ", v0.t"]), i=rng.randint(-16, 15), u=rng.randint(0, 31), r=rng.choice(ROUNDINGS)
    )
    lines = [f"li a3, {4 * rng.randrange(256, 512)}", "jal t6, prepare", f"li a5, {4 * rng.randint(-2, 2)}"]
    if indexed:
        lines += [f"vsetvli t0, zero, e{template.element_bits}, m8, ta, ma", "li t0, 0x5c", "vand.vx v24, v24, t0"]
    lines += [f"csrwi frm, {rng.randrange(5)}", f"csrwi vxrm, {rng.randrange(4)}"]
    lines += [f"li t0, {length}", f"vsetvli t0, t0, {setting}", text, "jal t6, record"]
    return f"{text} with {length} x {setting}", "\n".join(lines)


def program(cases: list[str]) -> str:
    newline = "\n"
    return f"""
        la a6, records
        j 2f
    prepare:
        la t0, pool; add a3, a3, t0; addi a4, a6, {RECORD_BYTES - STORED}
        lw a0, 0(a3); lw a1, 4(a3); lw a2, 8(a3); flw fa0, 12(a3); flw fa1, 16(a3); flw fa2, 20(a3)
        vl8re8.v v0, (a3); addi t0, a3, 128
        vl8re8.v v8, (t0); addi t0, t0, 128
        vl8re8.v v16, (t0); addi t0, t0, 128
        vl8re8.v v24, (t0)
        csrwi fflags, 0; csrwi vxsat, 0
        jr t6
    record:
        vs8r.v v8, (a6); sw a2, 128(a6); fsw fa2, 132(a6)
        csrr t0, fflags; sw t0, 136(a6); csrr t0, vxsat; sw t0, 140(a6)
        addi a6, a6, {RECORD_BYTES}
        jr t6
    2:  {newline.join(cases)}
    """
