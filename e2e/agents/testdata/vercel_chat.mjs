// A chat with the Vercel AI SDK, which prints each answer as JSON. The arguments are the model, a way, and the question.
import { openai } from "@ai-sdk/openai";
import { convertToModelMessages, generateText, readUIMessageStream, streamText } from "ai";

const [model, way, question] = process.argv.slice(2);

// Each way returns the answer, and the messages to keep of it.
const kept = async (result) => [await result.text, (await result.response).messages];
const ways = {
  generateText: async (call) => kept(await generateText(call)),
  streamText: (call) => kept(streamText(call)),
  // The history goes to a browser and back.
  useChat: async (call) => {
    const result = streamText(call);
    let message;
    for await (message of readUIMessageStream({ stream: result.toUIMessageStream() }));
    return [await result.text, await convertToModelMessages([message])];
  },
  // The user stops an answer once it has stalled.
  stop: async (call) => {
    const button = new AbortController();
    const result = streamText({ ...call, abortSignal: button.signal });
    let message, timer;
    const text = () => message.parts.map((part) => part.text ?? "").join("");
    for await (message of readUIMessageStream({ stream: result.toUIMessageStream() })) {
      clearTimeout(timer);
      if (text()) timer = setTimeout(() => button.abort(), 1000);
    }
    clearTimeout(timer);
    return [text(), await convertToModelMessages([message])];
  },
  dropEmptyParts: async (call) => {
    const [answer, added] = await kept(streamText(call));
    return [answer, added.map((message) => ({ ...message, content: message.content.filter((part) => part.type !== "text" || part.text) }))];
  },
  // The chat begins with a reasoning model.
  switchModel: (call, turn) => kept(streamText(turn < 2 ? { ...call, model: openai("gpt-5.5") } : call)),
};

const messages = [];
for (let turn = 0; turn < 4; turn++) {
  messages.push({ role: "user", content: question });
  const [answer, added] = await ways[way]({ model: openai(model), messages }, turn);
  messages.push(...added);
  console.log(JSON.stringify(answer));
}
