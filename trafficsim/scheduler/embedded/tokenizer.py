"""`tokenizers` 1.0 changed its API, and an environment with vLLM has an older one."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer


def load_tokenizer(file: Path) -> Any:
    tokenizer = Tokenizer.from_file(str(file))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else _Older(tokenizer)


class _Older:
    """As much of the newer API as we use."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer, self.added_tokens = tokenizer, tokenizer.get_added_tokens_decoder()
        self.get_vocab_size, self.decode = tokenizer.get_vocab_size, tokenizer.decode

    def encode(
        self, text: str, *, add_special_tokens: bool = True, encode_special_tokens: bool = False, **unused: None
    ) -> Any:
        self._tokenizer.encode_special_tokens = encode_special_tokens
        return self._tokenizer.encode(text, add_special_tokens=add_special_tokens)
