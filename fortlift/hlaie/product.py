"""The design for matrix products: a grid of kernels, each with a stream for its column and a stream for its row."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from fortlift.decompose.aie.mesh import Place
from fortlift.decompose.aie.plan import Panels, Plan
from fortlift.devices import FIRST_CORE_ROW, MEMORY_ROW, SHIM_ROW
from fortlift.hlaie import ir
from fortlift.hlaie.build import slots_of
from fortlift.tensor.graph import Node

BLOCK_DEPTH, BLOCK_WIDTH = 8, 4  # of the operands of one mmul
# A memory tile's buffers, for panels and for results. Panels run ahead while the host starts a round's other tasks.
HELD_PANELS, HELD_RESULTS = 4, 2
# Its channels 0 to 3 serve the cores, and 4 and 5 the shim.
SHIM_SIDE = 4


def build(name: str, members: Sequence[ir.Member]) -> ir.Design:
    """The plans have the same wiring."""
    _, _, first = members[0]
    wiring, panels = first.wiring, first.wiring.panels
    assert panels
    panel_bytes, tile_bytes = wiring.packet_bytes
    columns, rows = range(panels.columns), range(panels.rows)
    layouts = dict(zip(("left", "right"), _layouts(panels, first.device.product.side), strict=True))
    externals, memories, streams = [], [], []
    for column in columns:
        host, memory, joined = f"host{column}", f"mem{column}", f"out{column}"
        own = [f"core{column}_{row}" for row in rows]
        shared = {"left": own}
        if column in rows:  # it also feeds the row of the same number
            shared["right"] = [f"core{each}_{column}" for each in columns]
        links: list[ir.Link] = []
        for side, (core, *others) in shared.items():
            streams.append(ir.Stream(f"in_{side}{column}", host, memory, panel_bytes))
            streams.append(ir.Stream(f"{side}{column}", memory, core, panel_bytes, None, tuple(others), layouts[side]))
            links.append(((f"in_{side}{column}",), (f"{side}{column}",)))
        results = tuple(f"{joined}_{row}" for row in rows)
        streams += [ir.Stream(result, core, memory, tile_bytes) for result, core in zip(results, own, strict=True)]
        streams.append(ir.Stream(joined, memory, host, tile_bytes * panels.rows))
        externals.append(ir.External(host, (joined,), tuple(f"in_{side}{column}" for side in shared)))
        memories.append(ir.Memory(memory, (*links, (results, (joined,)))))
    kernels = (
        ir.Kernel(f"core{column}_{row}", 0, (f"left{column}", f"right{row}"), (f"out{column}_{row}",))
        for column, row in itertools.product(columns, rows)
    )
    routines = tuple(ir.Routine(label, program, plan, plan.stages[0], _body(plan)) for label, program, plan in members)
    return ir.Design(name, wiring, (routines,), tuple(externals), tuple(memories), tuple(kernels), tuple(streams))


def _layouts(panels: Panels, side: int) -> tuple[ir.Layout, ir.Layout]:
    """How a memory tile walks a left and a right panel to send them as blocks. Converted ones are blocks already."""
    if panels.precision == "bf16":
        return (), ()
    slabs, blocks = panels.depth // BLOCK_DEPTH, side // BLOCK_WIDTH
    i, k = (panels.depth, 1) if panels.left_transposed else (1, side)  # strides
    left = ((slabs, BLOCK_DEPTH * k), (blocks, BLOCK_WIDTH * i), (BLOCK_DEPTH, k), (BLOCK_WIDTH, i))
    j, k = (1, side) if panels.right_transposed else (panels.depth, 1)
    return left, ((slabs, BLOCK_DEPTH * k), (side, j), (BLOCK_DEPTH, k))


def _body(plan: Plan) -> tuple[ir.Statement, ...]:
    """The sums lie in the object that will carry the results. The other operands follow the panels, into scratch."""
    (stage,) = plan.stages
    sums = ir.Slot(stage.sends.per_tile[0].windows[0], "out", 0)
    reads = [ir.StreamRead(slots_of(packet, "scratch"), "tile", 0, packet.bytes) for packet in stage.receives.per_tile]
    write = ir.StreamWrite((sums,), "tile", None, stage.sends.bytes)
    return ir.Multiply(plan, sums), *reads, ir.TensorOps(stage.cut.nodes), write


def materialize(routine: ir.Routine) -> ir.Routine:
    """Each value is computed in the outermost loop that it can be."""
    multiply, *reads, work, write = routine.body
    assert isinstance(multiply, ir.Multiply)
    assert isinstance(work, ir.TensorOps)
    assert routine.plan.product
    (i, j, _), carry = routine.plan.product.axes, routine.plan.product.carry
    slots = (slot for read in reads if isinstance(read, ir.StreamRead) for slot in read.slots)
    known: dict[Node, ir.Statement] = {
        each.node: ir.Load(each.node, slot, each.offsets) for slot in slots for each in slot.window.contents
    }
    known[carry.final] = ir.AddSums(carry, multiply.sums)
    outside, row, lane = (list[ir.Statement]() for _ in range(3))
    inner = {carry.final}
    for node in work.nodes:
        if i in node.axes or not inner.isdisjoint(node.args):
            inner.add(node)
        level = lane if node in inner else row if j in node.axes else outside
        level.append(known.get(node, ir.Let(node)))
    save = ir.Save(multiply.sums.window.contents[0].node, multiply.sums)
    loops = ir.For(j, (*row, ir.For(i, (*lane, save))))
    return replace(routine, body=(multiply, *reads, *outside, loops, write))


def place(design: ir.Design) -> ir.Design:
    panels = design.wiring.panels
    assert panels
    grid = itertools.product(range(panels.columns), range(FIRST_CORE_ROW, FIRST_CORE_ROW + panels.rows))
    fifos = {}
    for memory in design.memories:
        *feeds, (results, (joined,)) = memory.links
        for channel, ((inward,), (shared,)) in enumerate(feeds):
            fifos[inward] = ir.Fifo(HELD_PANELS, (channel, SHIM_SIDE + channel))
            fifos[shared] = ir.Fifo(HELD_PANELS, (channel, channel), design.wiring.depth)
        fifos |= {result: ir.Fifo(1, (0, row), HELD_RESULTS) for row, result in enumerate(results)}
        fifos[joined] = ir.Fifo(HELD_RESULTS, (SHIM_SIDE + 1, 0))
    return replace(
        design,
        externals=tuple(replace(each, place=Place(column, SHIM_ROW)) for column, each in enumerate(design.externals)),
        memories=tuple(replace(each, place=Place(column, MEMORY_ROW)) for column, each in enumerate(design.memories)),
        kernels=tuple(replace(kernel, place=Place(*core)) for kernel, core in zip(design.kernels, grid, strict=True)),
        streams=tuple(replace(stream, fifo=fifos[stream.name]) for stream in design.streams),
    )
