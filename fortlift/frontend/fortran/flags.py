"""What each flag of the Fortran compiler means for a loop. A flag that is in no row keeps every loop on the CPU."""

from collections.abc import Iterable
from enum import Enum
from functools import cache
from typing import NamedTuple


class Impact(Enum):
    """The last seven are CPU-only, and say for which loops."""

    IMPLEMENTED = "implemented"
    HARMLESS = "harmless"
    ALL = "every loop, and any that uses the data of a module so compiled"
    REALS = "loops that compute with reals"
    INTEGERS = "loops whose integer arithmetic could overflow"
    RANGE = "loops with an integer constant that its kind cannot hold"
    SIGN = "loops that take the `SIGN` of a real"
    UNSET = "loops whose callees or BLOCKs may read a local variable before they set it"
    DEC = "the loops of a file that uses one of the extensions"


class FlagRow(NamedTuple):
    effect: Impact
    flags: str  # a final * stands for any text; the opposite of a flag is harmless, unless it has a row of its own
    says: str  # what the flags do


_OPTIMISERS = """
    -faggressive-* -falign-* -fallocation-dce -fallow-store-data-races -fargument-* -fauto-inc-dec -fauto-profile*
    -fbit-tests -fblas-matmul-limit=* -fbranch-* -fbtr-bb-exclusive -fcaller-saves -fcode-hoisting -fcombine-*
    -fcompare-* -fconserve-stack -fcprop-registers -fcrossjumping -fcse-* -fdce -fdefer-pop -fdelayed-branch -fdelete-*
    -fdevirtualize* -fdse -fearly-inlining -fexpensive-optimizations -fexternal-blas -ffat-lto-objects -ffinite-loops
    -fforce-addr -fforward-propagate -ffrontend-* -ffunction-cse -fgcse* -fgraphite* -fguess-branch-probability
    -fhoist-adjacent-loads -fif-conversion* -findirect-inlining -finline* -fipa-* -fira-* -fisolate-* -fivopts
    -fjump-tables -fkeep-* -flifetime-dse* -flimit-function-alignment -flive-* -floop-* -flra-remat -flto* -fmerge-*
    -fmodulo-sched* -fmove-loop-* -fomit-frame-pointer -foptimize-* -fpartial-inlining -fpeel-loops -fpeephole*
    -fpredictive-commoning -fprefetch-loop-arrays -fprintf-return-value -free -fregmove -frename-registers -freorder-*
    -frerun-* -freschedule-* -fsched* -fsection-anchors -fsee -fsel-sched-* -fselective-* -fshrink-wrap*
    -fsimd-cost-model=* -fsplit-* -fssa-* -fstdarg-opt -fstore-merging -fstrength-reduce -fstrict-aliasing
    -fstrict-volatile-bitfields -ftail-call-workaround* -fthread-jumps -ftoplevel-reorder -ftracer -ftree-*
    -funconstrained-commons -funit-at-a-time -funroll-* -funsafe-loop-optimizations -funswitch-loops
    -fvariable-expansion-in-unroller -fvect-cost-model* -fversion-loops-for-strides -fvpt -fweb -fwhole-* -fzee
"""
_CODE = """
    -fPIC -fPIE -fpic -fpie -fasynchronous-unwind-tables -fcf-protection* -fcommon -fdata-sections -fexceptions
    -ffunction-sections -fgnu-unique -fharden* -fident -fnon-call-exceptions -foffload* -fpatchable-function-entry=*
    -fplt -fplugin=annobin -fplugin-arg-annobin-* -frandom-seed* -fsemantic-interposition -fstack-* -fsync-libcalls
    -ftls-model=* -ftrampoline* -ftrivial-auto-var-init=* -funwind-tables -fuse-ld=* -fuse-linker-plugin -fvisibility=*
    -fwrapv-pointer -fzero-call-used-regs=* -fzero-initialized-in-bss -fpcc-struct-return -freg-struct-return
"""
_MESSAGES = """
    -fanalyzer* -fc-prototypes* -fcallgraph-info* -fcanon-prefix-map -fdebug-* -fdiagnostics-* -fdump-* -fdwarf2-cfi-asm
    -feliminate-* -ffile-prefix-map=* -finstrument-functions* -flarge-source-files -fmacro-prefix-map=* -fmax-errors=*
    -fmem-report* -fmessage-length=* -fopt-info* -fprofile* -frecord-gcc-switches -freport-bug
    -fsave-optimization-record -fshow-column -fsyntax-only -ftabstop=* -ftest-* -ftime-report* -fvar-tracking*
    -fverbose-asm -fworking-directory -fchecking* -fpost-ipa-mem-report -fpre-ipa-mem-report
"""

# The first row that has a flag counts.
TABLE = (
    FlagRow(
        Impact.ALL,
        "-fdefault-real-10 -fdefault-real-16 -finteger-4-integer-8 -freal-4-real-* -freal-8-real-* -fshort-enums "
        "-mlong-double-64 -mlong-double-128",
        "changes the meaning of kinds",
    ),
    FlagRow(Impact.ALL, "-fpack-derived -fpack-struct* -m16 -m32 -mx32 -miamcu", "changes how data is laid out"),
    FlagRow(Impact.REALS, "-fsignaling-nans -fno-cx-fortran-rules", "asks for the CPU's treatment of NaNs"),
    FlagRow(
        Impact.REALS,
        "-mfpmath=387* -mfpmath=both -mfpmath=sse,387 -mfpmath=sse+387 -mno-sse -mno-sse2 -msoft-float -mno-80387 "
        "-mgeneral-regs-only -mpc32 -mpc64 -mno-ieee-fp -mdaz-ftz -fsingle-precision-constant",
        "changes the CPU's arithmetic",
    ),
    FlagRow(Impact.INTEGERS, "-ftrapv", "makes integer overflow stop the program"),
    FlagRow(Impact.RANGE, "-fno-range-check", "lets constants overflow"),
    FlagRow(Impact.SIGN, "-fno-sign-zero", "makes SIGN take -0.0 for positive"),
    FlagRow(Impact.UNSET, "-fno-automatic -fmax-stack-var-size=0", "saves local variables between calls"),
    FlagRow(
        Impact.UNSET,
        "-finit-local-zero -finit-integer=* -finit-real=* -finit-logical=*",
        "gives local variables a first value",
    ),
    FlagRow(
        Impact.DEC, "-fdec -fdec-include -fdec-intrinsic-ints -fdec-static -fdec-structure", "allows DEC's extensions"
    ),
    FlagRow(
        Impact.IMPLEMENTED,
        "-ffixed-form -ffree-form -ffixed-line-length-* -ffree-line-length-* -fpad-source -fd-lines-as-code "
        "-fd-lines-as-comments -fdollar-ok -fmax-identifier-length=* -fpreprocessed -fopenmp -fopenacc",
        "says how the text is read",
    ),
    FlagRow(
        Impact.IMPLEMENTED,
        "-std=f95 -std=f2003 -std=f2008 -std=f2008ts -std=f2018 -std=f2023 -std=gnu -std=legacy -fall-intrinsics "
        "-fmodule-private -fcray-pointer",
        "says what names mean",
    ),
    FlagRow(Impact.IMPLEMENTED, "-fdefault-real-8 -fdefault-double-8 -fdefault-integer-8", "chooses the default kinds"),
    FlagRow(Impact.IMPLEMENTED, "-fwrapv -fstrict-overflow", "says whether integers wrap"),
    FlagRow(Impact.IMPLEMENTED, "-fcoarray=*", "allows coarrays, and adds hidden components to derived types"),
    FlagRow(Impact.IMPLEMENTED, "-funderscoring -fsecond-underscore -ff2c", "chooses the names of symbols"),
    FlagRow(
        Impact.IMPLEMENTED,
        "-ffpe-trap=* -frounding-math",
        "lets the floating-point state change, which each run of a loop checks",
    ),
    FlagRow(Impact.IMPLEMENTED, "-ffast-math", "frees kernels from care for Inf, NaN, tiny values and last bits"),
    FlagRow(Impact.IMPLEMENTED, "-ffp-contract=off", "asks for the CPU's bits from `+ - * /`, and for sums in order"),
    FlagRow(
        Impact.HARMLESS,
        "-fassociative-math -fcx-limited-range -fexcess-precision=* -ffinite-math-only -ffloat-store "
        "-ffp-contract=on -ffp-contract=fast -ffp-int-builtin-inexact -fmath-errno -fprotect-parens -freciprocal-math "
        "-fsigned-zeros -ftrapping-math -funsafe-math-optimizations",
        "allows or forbids shortcuts in the CPU's arithmetic",
    ),
    FlagRow(
        Impact.HARMLESS,
        "-fallow-argument-mismatch -fallow-invalid-boz -fallow-leading-underscore -fdec-char-conversions "
        "-fdec-math -fimplicit-none -fintrinsic-modules-path* -fmax-array-constructor=* -fopenacc-dim=* -fopenmp-simd "
        "-fpre-include=*",
        "decides which programs gfortran accepts",
    ),
    FlagRow(
        Impact.HARMLESS,
        "-fbackslash -fconvert=* -fdec-blank-format-item -fdec-format-defaults -finit-character=* -finit-derived "
        "-fmax-stack-var-size=* -fmax-subrecord-length=* -frealloc-lhs -frecord-marker=* -frecursive -frepack-arrays",
        "concerns only what the CPU does: text, files and allocation",
    ),
    FlagRow(
        Impact.HARMLESS,
        "-fbacktrace -fbounds-check -fcheck=* -fcheck-array-temporaries -ffpe-summary=* -fsanitize*",
        "checks the code that runs on the CPU",
    ),
    FlagRow(Impact.HARMLESS, _OPTIMISERS, "steers the optimiser"),
    FlagRow(Impact.HARMLESS, _CODE, "shapes or hardens the CPU's code"),
    FlagRow(Impact.HARMLESS, _MESSAGES, "asks for messages, profiles or debugging data"),
    FlagRow(Impact.HARMLESS, "-m*", "chooses the CPU's instructions"),
)
_UNKNOWN = FlagRow(Impact.ALL, "", "is not known to fortlift")
_UNDOES = FlagRow(Impact.HARMLESS, "", "undoes another flag")


def settled(flags: Iterable[str]) -> list[str]:
    """The flags that may bear on meaning, without those that a later one overrides."""
    latest = {}
    for flag in flags:
        if flag.startswith(("-f", "-m", "-std=")):
            latest[(_opposite(flag) if flag[2:5] == "no-" else flag).partition("=")[0]] = flag
    return list(latest.values())


@cache
def row_of(flag: str) -> FlagRow:
    return _listed(flag) or (_UNDOES if _listed(_opposite(flag)) else _UNKNOWN)


def _listed(flag: str) -> FlagRow | None:
    for row in TABLE:
        if any(flag == each or (each[-1] == "*" and flag.startswith(each[:-1])) for each in row.flags.split()):
            return row
    return None


def _opposite(flag: str) -> str:
    return flag[:2] + (flag[5:] if flag[2:5] == "no-" else f"no-{flag[2:]}")
