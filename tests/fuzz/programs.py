"""Wraps generated nests in the Fortran that gives them data and prints checksums, many of them to a file."""

from dataclasses import dataclass
from random import Random

from tests.fuzz.data import INTEGER, LOGICAL, LONG, REAL, Array
from tests.fuzz.nests import RUNS, Nest

_SUFFIX = {REAL: "r", INTEGER: "i", LONG: "k", LOGICAL: "l"}
_FROM_NUMBER = {REAL: "real(x)", INTEGER: "x", LONG: "x * 1000000007_8", LOGICAL: "x > 0"}
_TO_NUMBER = {REAL: "transfer(a(i) + 0.0, 0)", INTEGER: "a(i)", LONG: "a(i)", LOGICAL: "merge(1, 0, a(i))"}

_FOR_EACH_TYPE = """
subroutine fill_{suffix}(a, n)
  integer :: n, i, x
  {type} :: a(n)
  do i = 1, n
    state = modulo(state * 48271, 2147483647_8)
    x = int(modulo(state, 15_8)) - 7
    a(i) = {from_number}
  end do
end subroutine
subroutine digest_{suffix}(a, n)
  integer :: n, i
  {type} :: a(n)
  do i = 1, n
    checksum = modulo(checksum * 1009 + modulo(int({to_number}, 8), 99999999977_8), 99999999977_8)
  end do
end subroutine"""

_TABLES = """
subroutine fill_shuffled(a, n, low)
  integer :: n, low, a(n), i
  a = [(low + modulo(i * 100003_8, int(n, 8)), i = 1, n)]
end subroutine
subroutine fill_clashing(a, n, low)
  integer :: n, low, a(n), i
  a = [(low + modulo(i * i / 3, n), i = 1, n)]
end subroutine"""

_MAIN = """
program main
  use, intrinsic :: ieee_exceptions
  use generated
  implicit none
  integer :: run
  logical :: rounded
{calls}
end program
"""

_CALL = """\
  do run = 1, {runs}
    call ieee_set_flag(ieee_inexact, .false.)
    call case_{seed}(run)
    call ieee_get_flag(ieee_inexact, rounded)
    print *, {seed}_8, run, checksum, rounded
  end do"""


@dataclass(frozen=True)
class Program:
    """Two subroutines: `nest_SEED` holds the target region, and `case_SEED` calls it."""

    seed: int
    text: str


def generate(seed: int) -> Program:
    random = Random(seed)
    nest = Nest(random)
    styles = {array.name: random.choice(("explicit", "assumed", "pointer")) for array in nest.arrays}
    pools = _pools(random, nest)
    styles |= {array.name: "pointer" for pool in pools if len(pool) > 1 for array in pool}
    return Program(seed, "\n".join([*_callee(seed, nest, styles), *_caller(random, seed, nest, styles, pools)]))


def source(programs: list[Program]) -> str:
    """It prints a line for each run of each program: the seed, the run, a checksum, and whether a real was rounded."""
    helpers = (
        _FOR_EACH_TYPE.format(type=type, suffix=suffix, from_number=_FROM_NUMBER[type], to_number=_TO_NUMBER[type])
        for type, suffix in _SUFFIX.items()
    )
    head = ["module generated", "implicit none", "integer(8) :: state, checksum", "contains"]
    calls = "\n".join(_CALL.format(seed=program.seed, runs=RUNS) for program in programs)
    texts = (program.text for program in programs)
    return "\n".join([*head, *texts, *helpers, _TABLES, "end module", _MAIN.format(calls=calls)])


def _pools(random: Random, nest: Nest) -> list[list[Array]]:
    """The arrays that lie in each allocation. Only in a wild nest do several share one."""
    pools: list[list[Array]] = []
    aliasing = nest.is_wild and random.random() < 0.4
    for array in nest.arrays:
        alike = [pool for pool in pools if pool[0].type == array.type and pool[0].fill == array.fill == "random"]
        if aliasing and alike and random.random() < 0.5:
            random.choice(alike).append(array)
        else:
            pools.append([array])
    return pools


def _shape(array: Array, form: str) -> str:
    return ", ".join(form.format(low=low, high=high) for low, high in array.bounds)


def _callee(seed: int, nest: Nest, styles: dict[str, str]) -> list[str]:
    pitches = [array.pitch for array in nest.arrays if array.pitch]
    dummies = [*nest.inputs, *pitches, *nest.results, *(array.name for array in nest.arrays)]
    lines = [f"{type}, intent(in) :: {name}" for name, (type, _) in nest.inputs.items()]
    lines += [f"integer, intent(in) :: {name}" for name in pitches]
    lines += [f"{type} :: {name}{f'({size})' * bool(size)}" for name, (type, size) in nest.results.items()]
    for array in nest.arrays:
        style = styles[array.name]
        shape = _shape(array, {"explicit": "{low}:{high}", "assumed": "{low}:", "pointer": ":"}[style])
        lines.append(f"{array.type}{', pointer' * (style == 'pointer')} :: {array.name}({shape})")
    lines += [*nest.locals.values(), *nest.lines]
    return [f"subroutine nest_{seed}({', '.join(dummies)})", *(f"  {line}" for line in lines), "end subroutine"]


def _caller(random: Random, seed: int, nest: Nest, styles: dict[str, str], pools: list[list[Array]]) -> list[str]:
    declarations, before, after = ["integer :: run"], ["state = 7919 * run", "checksum = 0"], []
    actuals = []
    for number, (type, values) in enumerate(nest.inputs.values()):
        declarations.append(f"{type}, parameter :: input{number}({RUNS}) = [{', '.join(values)}]")
        actuals.append(f"input{number}(run)")
    actuals += [str(array.dimensions[0].extent) for array in nest.arrays if array.pitch]
    for number, (type, size) in enumerate(nest.results.values()):
        declarations.append(f"{type} :: result{number}({size or 1})")
        before.append(f"call fill_{_SUFFIX[type]}(result{number}, {size or 1})")
        after.append(f"call digest_{_SUFFIX[type]}(result{number}, {size or 1})")
        actuals.append(f"result{number}" + "(1)" * (not size))
    views = {array.name: f"view{number}" for number, array in enumerate(nest.arrays)}
    for number, pool in enumerate(pools):
        first, name = pool[0], f"pool{number}"
        size, strided = 0, False
        for array in pool:
            may_stride = len(array.bounds) == 1 and styles[array.name] != "explicit" and array.fill == "random"
            stride = random.choice((1, 1, 1, 1, 2, -1)) if may_stride else 1
            start = 1 + random.choice((0, 0, 1, 2, size)) * (len(pool) > 1)
            ends = [start, start + abs(stride) * (array.size - 1)]
            size, strided = max(size, ends[1]), strided or stride != 1
            declarations.append(f"{array.type}, pointer :: {views[array.name]}({_shape(array, ':')})")
            section = ":".join(map(str, ends if stride == 1 else [*ends[:: stride // abs(stride)], stride]))
            before.append(
                f"{views[array.name]}({_shape(array, '{low}:' + '{high}' * (stride == 1))}) => {name}({section})"
            )
        declarations.append(f"{first.type}, target, save :: {name}({size})")
        if first.fill == "random":
            before.append(f"call fill_{_SUFFIX[first.type]}({name}, {size})")
        else:
            before.append(f"call fill_{first.fill}({name}, {size}, {first.bounds[0][0]})")
        if len(pool) > 1 or strided or random.random() < 0.2:
            before.append(f"!$omp target enter data map(to: {name})")
            after.append(f"!$omp target exit data map(from: {name})")
        after.append(f"call digest_{_SUFFIX[first.type]}({name}, {size})")
    lines = [*declarations, *before, f"call nest_{seed}({', '.join([*actuals, *views.values()])})", *after]
    return [f"subroutine case_{seed}(run)", *(f"  {line}" for line in lines), "end subroutine"]
