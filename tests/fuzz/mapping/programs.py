"""Whole programs with data directives, derived types, callees and host threads, and what each must print."""

import itertools
import re
import textwrap
from dataclasses import dataclass
from random import Random

from tests.fuzz.mapping.loops import Frame
from tests.fuzz.mapping.memory import Clause, Invalid, Memory
from tests.fuzz.mapping.steps import Step, draw_step
from tests.fuzz.mapping.variables import Array, Data

WIDTH = 80
FILES = ("modules.f90", "externals.f90", "main.f90")

_SUPPORT = """\
module support
use iso_c_binding, only: c_int
implicit none
integer :: one = 1, two = 2, point = 0
logical :: yes = .true., no = .false.
interface
integer(c_int) function usleep(microseconds) bind(c)
import
integer(c_int), value :: microseconds
!$omp declare target
end function
end interface
interface fill
module procedure {fills}
end interface
interface show
module procedure {shows}
end interface
contains
subroutine nap(milliseconds)
!$omp declare target
integer, intent(in) :: milliseconds
if (usleep(int(1000 * milliseconds, c_int)) /= 0) return
end subroutine
subroutine report(x, label)
real(8), intent(in) :: x(:)
character(*), intent(in) :: label
integer :: i
print '(i0, 1x, a, 1x, f0.0)', point, label, sum([(i * x(i), i = 1, size(x))])
end subroutine
{specifics}
end module"""
_SPECIFICS = """\
subroutine fill_{name}(x, salt)
{type}, intent(out) :: x{shape}
integer, intent(in) :: salt
integer :: i
x = {values}
end subroutine
subroutine show_{name}(x, label)
{type}, intent(in) :: x{shape}
character(*), intent(in) :: label
call report([real(x, 8)], label)
end subroutine"""
_OPENS = re.compile(
    r"(?!module procedure|type\()(module|program|interface|type|do|associate|block|if .* then|else|contains"
    r"|(\S+ )?(subroutine|function))\b"
)


class _Wrapper(textwrap.TextWrapper):
    wordsep_re = re.compile(r"( +|(?<=\()(?=\w{9}))")  # also before a long name in nested calls


@dataclass(frozen=True)
class Program:
    seed: int
    texts: tuple[str, ...]  # its share of each of the FILES
    expected: tuple[str, ...]  # the lines that it prints
    without_openmp: tuple[str, ...]


def generate(seed: int) -> Program:
    random, memory = Random(seed), Memory()
    data = Data(random, seed, memory)
    frame = Frame(random, seed, itertools.count(), tuple(data.roots), data.total)
    shown = [each for each in [data.total, *frame.variables] if isinstance(each, Array)]
    points, body = itertools.count(1), Step()

    def add(step: Step, after: Memory) -> None:
        nonlocal body, memory
        point = next(points)
        body, memory = body + step + Step([f"call check({point})"]), after
        for array in shown:
            memory.print(f"{point} {array.name}", array.part)

    for _ in range(random.randint(6, 12)):
        step, after = draw_step(frame, memory)
        if step.lines:
            add(step, after)
    while memory.entered:
        add(*_first_valid(memory, *(_exit(Clause(type, memory.entered[-1])) for type in ("from", "release"))))
    for array in (each for each in shown if each.home):
        update = Step([f"!$omp target update from({array.name})"], [lambda it, of=array: it.update(of.item, False)])
        add(*_first_valid(memory, update, Step()))
    expected, shared = (tuple(f"{row[0]} {row[column]}" for row in memory.printed) for column in (1, 2))
    return Program(seed, _texts(random, seed, data, body, shown), expected, shared)


def _exit(clause: Clause) -> Step:
    return Step([f"!$omp target exit data {clause}"], [lambda memory: memory.exit(clause)])


def _first_valid(memory: Memory, step: Step, otherwise: Step) -> tuple[Step, Memory]:
    try:
        return step, step.after(memory)
    except Invalid:
        return otherwise, otherwise.after(memory)


def _texts(random: Random, seed: int, data: Data, body: Step, shown: list[Array]) -> tuple[str, ...]:
    def placed(place: str) -> list[str]:
        return [line for where, lines in body.procedures if where == place for line in lines]

    module = [f"module module_{seed}", "use support", "implicit none", *data.in_module, *placed("interface")]
    module += ["contains", *data.procedures, *placed("module"), "end module"]
    case = [f"subroutine case_{seed}", f"use module_{seed}", "implicit none", "integer :: i, j, step, token"]
    case += [*data.locals, *data.first, *body.lines, *data.last, "contains", *placed("internal")]
    case += ["subroutine check(number)", "integer, intent(in) :: number", "point = number"]
    for array in shown:
        is_private = array.attribute == "private"
        call = f"{array.name.removesuffix('secret')}show(" if is_private else f"show({array.name}, "
        case.append(f"call {call}'{array.name}')")
    case += ["end subroutine", "end subroutine"]
    files: list[list[str]] = [[], [], []]
    first = random.choice((0, 2))
    files[first] += module
    files[random.choice((max(first, 1), 2))] += placed("external")
    files[2] += case
    return tuple(map(_formatted, files))


def sources(programs: list[Program]) -> dict[str, str]:
    """The executable runs the program whose seed it reads, or the only one."""
    names, specifics = [], []
    for type, rank in itertools.product(("integer(4)", "integer(8)", "real(4)", "real(8)"), range(3)):
        names.append(f"{type[0]}{type[-2]}_{rank}")
        values = "reshape([(modulo(i * 5 + salt, 13) - 6, i = 1, size(x))], shape(x))"
        shape = ("", "(:)", "(:, :)")[rank]
        values = values if rank else "modulo(5 + salt, 13) - 6"
        specifics.append(_SPECIFICS.format(name=names[-1], type=type, shape=shape, values=values))
    fills, shows = (", ".join(f"{generic}_{name}" for name in names) for generic in ("fill", "show"))
    support = _SUPPORT.format(fills=fills, shows=shows, specifics="\n".join(specifics))
    calls = [f"if (seed == {each.seed}_8) call case_{each.seed}" for each in programs]
    choice = "read *, seed" if len(programs) > 1 else f"seed = {programs[0].seed}_8"
    main = _formatted(["program main", "integer(8) :: seed", choice, *calls, "end program"])
    modules, externals, cases = ("".join(each.texts[at] for each in programs) for at in range(len(FILES)))
    return dict(zip(FILES, (_formatted(support.splitlines()) + modules, externals, cases + main), strict=True))


def _formatted(lines: list[str]) -> str:
    """Indented, and continued to fit the narrowest -ffree-line-length that is tried."""
    text, depth = "", 0
    for line in lines:
        depth -= line.startswith(("end ", "else", "contains"))
        indent = "  " * depth
        more = indent + ("!$omp " if line.startswith("!$omp") else "") + "    "
        pieces = _Wrapper(WIDTH - 2, indent, more, break_long_words=False).wrap(line)
        text += " &\n".join(pieces) + "\n"
        depth += bool(_OPENS.match(line)) and not line.startswith("end ")
    return text
