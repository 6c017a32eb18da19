"""What makes a plan well formed."""

from fortlift.decompose.aie.plan import Plan
from fortlift.diagnostics import require
from fortlift.ops import READS, Op


def verify(plan: Plan) -> None:
    wiring = plan.wiring
    require(bool(plan.product) == bool(wiring.panels), "only a matrix product has panels")
    require(len(plan.stages) == wiring.stages, "the wiring has another number of stages")
    require(wiring.stages * wiring.replicas <= wiring.device.cores, "the plan has more cores than the device")
    require(
        plan.product or (plan.traits.workers, plan.traits.buffers) == (wiring.replicas, wiring.depth),
        "the wiring is not the schedule's",
    )
    repeats_safely = not plan.graph.serial and not any(store.combiner for store in plan.graph.stores)
    require(repeats_safely or not plan.has_odd_rows, "a tile's rows are not whole vectors")
    for stage, words, next_words in zip(plan.stages, wiring.packet_words, wiring.packet_words[1:], strict=False):
        require(plan.memory_bytes(stage) <= wiring.device.core.memory_bytes, "a stage overfills its core")
        require(stage.receives.per_step, "a stage has no packet to start a step")
        for traffic, size in ((stage.receives, words), (stage.sends, next_words)):
            require(traffic.words == size, "a stream differs from the wiring")
            # A product's panels may be converted on the way, and its other operands take several objects.
            packets = () if plan.product and traffic is stage.receives else traffic.packets
            require(all(packet.words <= size for packet in packets), "a packet is overfull")
        received = {node for packet in stage.receives.packets for each in packet.windows for node, _ in each.values}
        known = received | set(plan.scalars)
        for node in stage.cut.nodes:
            from_outside = node.op in READS or node.op is Op.BOUND
            require(node in known if from_outside else known.issuperset(node.args), f"a stage lacks what {node} needs")
            known.add(node)
        sent = {node for packet in stage.sends.packets for each in packet.windows for node, _ in each.values}
        require(sent <= known, "a stage sends a value that it lacks")
    stores = [window.store for packet in plan.stages[-1].sends.packets for window in packet.windows]
    require(all(store in stores for store in plan.graph.stores), "a store has no window")
