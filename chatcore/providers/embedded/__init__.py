"""The embedded model: llama.cpp in a child process, behind the OpenAI-compatible client."""
