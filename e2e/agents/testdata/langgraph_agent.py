"""LangChain's agent, which runs on LangGraph, with one tool."""

import sys
from pathlib import Path

from langchain.agents import create_agent


def read_file(file_path: str) -> str:
    """Return the text of a file."""
    return Path(file_path).read_text()


state = create_agent("openai:gpt-6-sol", tools=[read_file]).invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
print(state["messages"][-1].text)
