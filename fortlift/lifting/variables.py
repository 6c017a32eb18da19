"""The array that each variable is on the device, under the user's choice for real(8)."""

from fortlift.frontend.nest import Variable
from fortlift.lifting.doubles import NeedsDoubles
from fortlift.ops import Type
from fortlift.tensor.graph import Array


class Variables:
    def __init__(self, real8: str) -> None:
        self._real8 = real8
        self._arrays: dict[Variable, Array] = {}

    def device_type(self, type: Type) -> Type:
        if type is Type.F64 and self._real8 == "host":
            raise NeedsDoubles("it computes in real(8)")
        return Type.F32 if type is Type.F64 and self._real8 == "demote" else type

    def array(self, variable: Variable) -> Array:
        if variable not in self._arrays:
            type = self.device_type(variable.type)
            in_host = variable if variable.home else None
            self._arrays[variable] = Array(variable.name, type, variable.rank, in_host, spelling=variable.spelling)
        return self._arrays[variable]
