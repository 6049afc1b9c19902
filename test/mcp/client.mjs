// Runs the agent "lead" through `cadre mcp`, as an editor would.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "editor", version: "1" });
await client.connect(new StdioClientTransport({ command: "cadre", args: ["mcp"], env: process.env }));

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args }, undefined, { onprogress() {} });
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
}

console.log((await client.listTools()).tools.length, "tools");
console.log(...(await call("list_agents")).agents.map((agent) => agent.name));
const { run_id } = await call("start_run", { agent: "lead", task: "Review." });
let run;
do run = await call("wait_for_run", { run_id });
while (run.state === "working");
console.log(run.state, run.result);
await client.close();
