"""For how long each incumbent is on, and for how long it is harmed."""

from cellular_dsa_env.engine.radio import reaches
from cellular_dsa_env.engine.world import World
from cellular_dsa_env.jit.compiling import inlined


@inlined
def update_harm(world: World, channel: int) -> None:
    """Mark each incumbent as harmed on a channel if the interference there exceeds its limit."""
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection < world.n_incumbents:
            is_protected = reaches(each.signal, each.interference, world.drop_sinr)
            set_harmed(world, each.connection, channel, not is_protected)


@inlined
def set_harmed(world: World, index: int, channel: int, harmed: bool) -> None:
    """Note whether an incumbent is harmed on one channel from now on."""
    incumbents = world.incumbents
    if harmed != incumbents.harmed[index, channel]:
        count_time(world, index)
        incumbents.harmed[index, channel] = harmed
        incumbents.records[index].n_harmed_channels += 1 if harmed else -1


@inlined
def count_time(world: World, index: int) -> None:
    """Bring an incumbent's totals up to now, before its state changes. The warm-up is left out."""
    incumbent = world.incumbents.records[index]
    elapsed_s = max(world.now_s - max(incumbent.since_s, world.timeline_start_s), 0.0)
    incumbent.since_s = world.now_s
    incumbent.on_s += elapsed_s * incumbent.on
    incumbent.harmed_s += elapsed_s * (incumbent.n_harmed_channels > 0)
