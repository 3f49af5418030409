"""The queue on Redis Streams, for workers on any host.

    run ─► batches:MODEL ─► one of that model's workers ─► results:RUN ─► run
                             └─ replies:MODEL, which every run shares

MODEL is a digest of the model's identity, so nothing crosses between models. Every key starts with `keys.PREFIX`,
and expires once nobody uses it. Redis may lose all of it at any time: a run puts its batches again.
"""
