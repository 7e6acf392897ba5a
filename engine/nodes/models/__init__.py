"""The code of the nodes that ask a model: LLM and Agent."""
