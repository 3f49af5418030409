"""Models behind an OpenAI-compatible HTTP server: vLLM, or any chat endpoint."""
