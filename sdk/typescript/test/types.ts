// Compiled, never run: what the types must refuse.

import type { Cadre } from "@cadre/sdk";

export async function misuse(cadre: Cadre): Promise<unknown[]> {
  const event = (await cadre.sessions.stream("id").next()).value;
  return [
    // @ts-expect-error a period is a day, a week or a month
    cadre.agents.create({ name: "a", model: "m", budget: { capUsd: 1, maxTaskUsd: 1, period: "year" } }),
    // @ts-expect-error a session needs a message
    cadre.sessions.create({ agent_id: "a" }),
    // @ts-expect-error there is no such filter
    cadre.sessions.list({ agent: "a" }),
    // @ts-expect-error the path is required
    cadre.request("getMachine", {}),
    // @ts-expect-error a stream is not JSON
    cadre.request("streamRun", { path: { id: "id" } }),
    // @ts-expect-error a delta has no role
    event?.type === "message.delta" && Boolean(event.data.role),
  ];
}
