"""What the parent of the forks imports. Nothing here may start a thread, or read a variable that a test sets."""

import gc
from importlib import import_module

gc.disable()
for name in (
    "chardet",
    "tests.forks",
    "trafficsim.cli.main",
    "trafficsim.cli.readout",
    "trafficsim.runtime.api",
    "trafficsim.runtime.instructed_trips",
    "trafficsim.runtime.worker",
    "trafficsim.scheduler.servers.connect",
    "trafficsim.scheduler.streams.run_queue",
    "trafficsim.viewer.feed.process",
):
    import_module(name)
gc.freeze()
gc.enable()
