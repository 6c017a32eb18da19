"""Makes DECLARE VARIANT hold for text that runs on the CPU in the device's place.

gfortran takes all such text for the host's. It also sees `construct={target}` only for a call that stands in the
construct itself, and in the file of the base procedure. So the base procedure itself asks where it runs.
"""

from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.splice import omp, start_of
from fortlift.frontend.fortran.variants import IS_HOST, IS_HOST_INTERFACE, Variant, chosen, variants_of
from fortlift.host.output import Output


def rewrite_variants(base: Scope, output: Output) -> None:
    variants = variants_of(base)
    if not all(variant.is_understood for variant in variants):
        return
    on_device, on_host = chosen(variants, on_device=True), chosen(variants, on_device=False)
    if on_device is on_host:
        return
    if base.interface:
        # With no body to ask in, the nearest that gfortran offers is the construct.
        if on_device:
            directive = f"declare variant({on_device.name}) match(construct={{target}})"
            output.splicer.replace(on_device.directive, [omp(directive)])
        return
    if any(variant.traits != ("construct=target",) for variant in variants):
        for variant in variants:
            output.splicer.replace(variant.directive, [])
    lines = [*_pass_on(base, on_device, "== 0"), *_pass_on(base, on_host, "/= 0")]
    output.splicer.first_before(start_of(base), lines)
    output.declare(base, () if base.lookup(IS_HOST).definition in base.children else IS_HOST_INTERFACE)


def _pass_on(base: Scope, variant: Variant | None, test: str) -> list[str]:
    if variant is None or base.header is None:
        return []
    reference, result = f"{variant.name}({', '.join(base.header.dummies)})", base.header.result
    if result is None:
        call = f"call {reference}"
    else:
        call = f"{result} {'=>' if 'pointer' in base.lookup(result).attributes else '='} {reference}"
    return [f"if ({IS_HOST}() {test}) then", call, "return", "end if"]
