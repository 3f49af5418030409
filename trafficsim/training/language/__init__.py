"""Fine-tunes a small language model to drive as a teacher does. `trainer.ModelTrainer` is the way in.

teacher   the driver or model whose answers are learnt
student   the model that is tuned, with LoRA adapters on its last layers
round     some updates of the adapters; then the student drives, and the teacher labels the situations that it met
use       how many vehicle-ticks a question has decided, over all of the training's runs
kept out  a question that is labelled, but not trained on unless the student answers it wrongly
"""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # transformers and peft read it when they are imported
