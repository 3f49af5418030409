"""Environments for reinforcement learning. Only the names in `__all__` are public.

Importing this registers "trafficsim/Drive-v0" and "trafficsim/Signal-v0" with Gymnasium.
"""

import gymnasium

from trafficsim.rl._gymnasium import DriveEnv, DriveVectorEnv
from trafficsim.rl._parallel import FleetEnv
from trafficsim.rl._rewards import Events, Reward
from trafficsim.rl._signal_city import SignalState
from trafficsim.rl._signal_envs import SignalEnv, SingleSignalEnv
from trafficsim.rl._signal_vector import SignalVectorEnv

__all__ = [
    "DriveEnv",
    "DriveVectorEnv",
    "Events",
    "FleetEnv",
    "Reward",
    "SignalEnv",
    "SignalState",
    "SignalVectorEnv",
    "SingleSignalEnv",
]

gymnasium.register("trafficsim/Drive-v0", "trafficsim.rl:DriveEnv", vector_entry_point="trafficsim.rl:DriveVectorEnv")
gymnasium.register(
    "trafficsim/Signal-v0", "trafficsim.rl:SingleSignalEnv", vector_entry_point="trafficsim.rl:SignalVectorEnv"
)
