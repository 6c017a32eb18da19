"""A stand-in back end, which prints each nest as plain C++, so that the host side is tested on its own.

It trusts the host side as a real one does: it stores only the scalars that are live-out, and stops at any access
outside the bytes that it was given.
"""

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend import nest as n
from fortlift.frontend.nest_walk import statements_in
from fortlift.host.decisions import decide
from fortlift.host.interface import DeviceCall, Rewritten
from fortlift.host.regions import nests_of, outermost_first, regions_of
from fortlift.host.rewrite import rewrite
from fortlift.ops import Type

_TYPES = {"BOOL": "bool", "I32": "int", "I64": "long", "F32": "float", "F64": "double"}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "eq": "==", "and": "&", "or": "|"}
_INFIX |= {"xor": "^", "shl": "<<", "sar": ">>"}
_FORMS = {
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "smaller({0}, {1})",
    "max": "larger({0}, {1})",
    "select": "{0} ? {1} : {2}",
    "convert": "{0}",
    "powi": "__builtin_pow({0}, {1})",
    "rem": "__builtin_fmodl({0}, {1})",
}
_PRELUDE = """
#include "fortlift_loop.h"
using namespace fortlift;
template <class T> T smaller(T a, T b) { return b < a || a != a ? b : a; }
template <class T> T larger(T a, T b) { return b > a || a != a ? b : a; }
template <class T, class... I> T& at(const Argument& a, I... subscripts) {
  char* address = a.base;
  int d = 0;
  ((address += (subscripts - a.lower[d]) * a.stride[d], ++d), ...);
  if (address < a.begin || address + sizeof(T) > a.end) fail("the stand-in device is out of bounds");
  return *reinterpret_cast<T*>(address);
}
"""


def rewritten_for(device, source, openmp40_scalars: bool = False) -> Rewritten:
    """`device` takes a nest, and gives its call or raises KeepOnCpu."""
    regions = regions_of(source, openmp40_scalars)
    nests = nests_of(regions)
    return rewrite(source, regions, decide(regions, nests, outermost_first(device, nests)))


class StandIn:
    """A variable named `refused` keeps a loop on the CPU, one named `guarded` fails its guard when it is not 0, and
    the device adds 1 to whatever it stores in one named `spoiled`."""

    def __init__(self, prefix: str = "loop", refuse: bool = False) -> None:
        self.prefix, self.refuse = prefix, refuse
        self.nests: list[n.Nest] = []
        self.code = _PRELUDE

    def __call__(self, nest: n.Nest) -> DeviceCall:
        if any(isinstance(each, n.Assign) and each.is_required for each in statements_in(nest.body)):
            raise KeepOnCpu("the stand-in has no guards")
        printer = _Printer()
        body = printer.statements(nest.body)
        if self.refuse or any(variable.name == "refused" for variable in printer.variables):
            raise KeepOnCpu("the stand-in refuses it")
        results = nest.live_out | {reduction.variable for reduction in nest.reductions}
        passed = [v for v in printer.variables if v.home and v not in printer.private_arrays]
        passed = [v for v in passed if v.rank or v in results or v not in printer.written or v in printer.read_first]
        before, after = 'if (usage->only_estimates) return "the stand-in has no estimate";\n', ""
        for v in printer.variables:
            place = f"arguments[{passed.index(v)}]" if v in passed else None
            if v.rank and place:
                before += f"const Argument& {_name(v)} = {place};\n"
            elif v.rank:
                before += f"static {_TYPES[v.type.name]} {_name(v)}[1 << 16];\n"
            else:
                stored = f"at<{_stored(v)}>({place})" if place else "0"
                before += f"{_TYPES[v.type.name]} {_name(v)} = {f'{place}.base ? {stored} : 0' if place else 0};\n"
                before += 'if (v_guarded) return "the guard failed";\n' if v.name == "guarded" else ""
                after += f"{stored} = {_name(v)};\n" if v in results else ""
        self.nests.append(nest)
        symbol = f"{self.prefix}_{len(self.nests)}"
        self.code += f'extern "C" const char* {symbol}(const Argument* arguments, Usage* usage) {{\n{before}{body}'
        self.code += f"{after}usage->launches = 1; usage->simulated = true; usage->cores = 5; return nullptr; }}\n"
        return DeviceCall(symbol, tuple((v, v in printer.written and (v.rank > 0 or v in results)) for v in passed))


def _name(variable: n.Variable) -> str:
    return f"v_{variable.name}"


def _stored(variable: n.Variable) -> str:
    return _TYPES[variable.type.name] if variable.type.is_real else f"std::int{8 * variable.home.size}_t"


class _Printer:
    def __init__(self) -> None:
        self.variables: dict[n.Variable, None] = {}
        self.written: set[n.Variable] = set()
        self.read_first: set[n.Variable] = set()
        self.private_arrays: set[n.Variable] = set()

    def statements(self, body) -> str:
        return "".join(map(self.statement, body))

    def statement(self, statement) -> str:
        match statement:
            case n.Assign(target, value):
                right = self.expression(value) + (" + 1" if target.variable.name == "spoiled" else "")
                self.written.add(target.variable)
                return f"{self.expression(target)} = {right};\n"
            case n.If(condition, then, otherwise):
                test = self.expression(condition)
                return f"if ({test}) {{{self.statements(then)}}} else {{{self.statements(otherwise)}}}\n"
            case n.Loop(index, start, stop, step, body):
                self.private_arrays |= {variable for variable in statement.private if variable.rank}
                first, last, by = map(self.expression, (start, stop, step))
                self.written.add(index)
                i = self.expression(n.Ref(index))
                head = f"long by = {by}, trips = ({last} - {first} + by) / by; {i} = {first};"
                return f"{{ {head} for (; trips > 0; --trips, {i} += by) {{\n{self.statements(body)}}} }}\n"
            case n.Block(label, body):
                return f"{{{self.statements(body)}}} l_{label}:;\n"
            case n.Leave(label):
                return f"goto l_{label};\n"

    def expression(self, expression) -> str:
        match expression:
            case n.Const(value, kind):
                text = repr(value).lower().replace("inf", "__builtin_inf()")
                return f"{_TYPES[kind.name]}({text})"
            case n.Bound(variable, d, upper):
                self.variables[variable] = None
                end = f" + {_name(variable)}.extent[{d}] - 1" if upper else ""
                return f"long({_name(variable)}.lower[{d}]{end})"
            case n.Ref(variable, subscripts):
                return self.reference(variable, [self.expression(subscript) for subscript in subscripts])
            case n.Apply(operation, args, kind):
                op = operation.label
                texts = [self.expression(arg) for arg in args]
                if op == "not":
                    text = ("!" if kind is Type.BOOL else "~") + texts[0]
                elif op in _INFIX:
                    text = f" {_INFIX[op]} ".join(texts)
                elif op == "shr":
                    text = f"static_cast<unsigned {_TYPES[kind.name]}>({texts[0]}) >> {texts[1]}"
                else:
                    text = _FORMS[op].format(*texts) if op in _FORMS else f"__builtin_{op}({', '.join(texts)})"
                return f"{_TYPES[kind.name]}({text})"

    def reference(self, variable: n.Variable, subscripts: list[str]) -> str:
        self.variables[variable] = None
        if variable not in self.written:
            self.read_first.add(variable)
        if not variable.rank:
            return _name(variable)
        if variable.home and variable not in self.private_arrays:
            return f"at<{_stored(variable)}>({_name(variable)}, {', '.join(subscripts)})"
        offset = "0"
        for subscript, (lower, upper) in reversed(list(zip(subscripts, variable.bounds, strict=True))):
            low, high = self.expression(lower), self.expression(upper)
            offset = f"({offset}) * ({high} - {low} + 1) + {subscript} - {low}"
        return f"{_name(variable)}[{offset}]"
