"""What makes a plan well formed."""

from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.schedule import last
from fortlift.diagnostics import require
from fortlift.ops import READS, Op
from fortlift.tensor.graph import walk


def verify(plan: Plan) -> None:
    wiring = plan.wiring
    require(bool(plan.product) == bool(wiring.panels), "only a matrix product has panels")
    require(len(plan.stages) == wiring.stages, "the wiring has another number of stages")
    require(wiring.stages * wiring.replicas <= wiring.device.cores, "the plan has more cores than the device")
    require(plan.schedule == last(plan.history), "the schedule is not what its passes made")
    require(plan.schedule.workers == wiring.replicas, "the wiring is not the schedule's")
    require(plan.product or plan.schedule.buffers == wiring.depth, "the wiring is not the schedule's")
    in_loop = [store.value for store in plan.graph.stores if plan.graph.is_in_loop(store)]
    require(all(node.op is not Op.FINAL for node in walk(in_loop)), "a step needs a later step's result")
    repeats_safely = not plan.graph.serial and not any(store.combiner for store in plan.graph.stores)
    require(repeats_safely or not plan.has_odd_rows, "a tile's rows are not whole vectors")
    for stage, size_in, size_out in zip(plan.stages, wiring.packet_bytes, wiring.packet_bytes[1:], strict=False):
        require(plan.memory_bytes(stage) <= wiring.device.core.memory_bytes, "a stage overfills its core")
        require(stage.receives.per_step, "a stage has no packet to start a step")
        for traffic, size in ((stage.receives, size_in), (stage.sends, size_out)):
            require(traffic.bytes == size, "a stream differs from the wiring")
            # A product's panels may be converted on the way, and its other operands take several objects.
            packets = () if plan.product and traffic is stage.receives else traffic.packets
            require(all(packet.bytes <= size for packet in packets), "a packet is overfull")
        received = {content.node for window in stage.receives.windows for content in window.contents}
        known = received | set(plan.scalars)
        for node in stage.cut.nodes:
            from_outside = node.op in READS or node.op is Op.BOUND
            require(node in known if from_outside else known.issuperset(node.args), f"a stage lacks what {node} needs")
            known.add(node)
        sent = {content.node for window in stage.sends.windows for content in window.contents}
        require(sent <= known, "a stage sends a value that it lacks")
    stores = [window.store for window in plan.stages[-1].sends.windows]
    require(all(store in stores for store in plan.graph.stores), "a store has no window")
