"""Questions in, replies out: store, batching, queue, worker and models. Knows nothing of traffic."""
