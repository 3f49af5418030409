"""A small language model that runs in this process, on the CPU. `model.EmbeddedModel` is the way in.

The files, from the weights to a reply: `config`, `hub` and `checkpoint` find and check a model; `weights`, `graph`
and `graph_cache` convert it; `network` runs one pass in onnxruntime; `predictor` plans the passes; `writing` and
`scoring` use them, and `answerer` puts the two together. On some CPUs `loading` has `avx2` convert and run it instead.

checkpoint  a model as its publisher gives it: config.json, tokenizer.json and safetensors
state       the keys and values that one token leaves in each layer, for later tokens to attend to
context     the tokens before one that is to be predicted: a prefix, then a branch
prefix      the tokens that start a question, which many contexts share
branch      the rest of a context. Branches that start alike share nodes of one tree
pass        one run of the network, over some nodes of that tree
"""

import os

# Both libraries read these when they are imported, which nothing else of ours does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
