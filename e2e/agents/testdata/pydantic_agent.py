"""An agent of Pydantic AI with one tool."""

import sys
from pathlib import Path

from pydantic_ai import Agent


def read_file(file_path: str) -> str:
    """Return the text of a file."""
    return Path(file_path).read_text()


print(Agent("openai:gpt-6-sol", tools=[read_file]).run_sync(sys.argv[1]).output)
