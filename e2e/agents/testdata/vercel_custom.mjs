// An agent of the Vercel AI SDK with one custom tool. The arguments are "generate" or "stream", and the task.
import { openai } from "@ai-sdk/openai";
import { ToolLoopAgent } from "ai";

const [way, prompt] = process.argv.slice(2);
const agent = new ToolLoopAgent({
  model: openai("gpt-6-sol"),
  tools: { sql: openai.tools.customTool({ description: "Run a query.", execute: () => "One row." }) },
});
const result = await agent[way]({ prompt });
console.log(await result.text);
