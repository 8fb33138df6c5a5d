"""An agent of the OpenAI Agents SDK with one tool."""

import sys
from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
def read_file(file_path: str) -> str:
    """Return the text of a file."""
    return Path(file_path).read_text()


print(Runner.run_sync(Agent(name="reader", tools=[read_file]), sys.argv[1]).final_output)
