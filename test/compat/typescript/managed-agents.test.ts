// Runs teams on Cadre with Anthropic's TypeScript SDK. server_test.go has the server and the model's roles.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import type { AgentCreateParams } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type {
  BetaManagedAgentsEventParams as Sent,
  BetaManagedAgentsSessionEventType as EventType,
  BetaManagedAgentsStreamSessionEvents as Streamed,
} from "@anthropic-ai/sdk/resources/beta/sessions/events";

function setting(name: string): string {
  return process.env[name] || assert.fail(`${name} is not set; run test/compat/run`);
}

const client = new Anthropic({ baseURL: setting("COMPAT_URL"), apiKey: setting("COMPAT_KEY") });
const { agents, environments, sessions } = client.beta;

async function agent(name: string, role: string, fields: Partial<AgentCreateParams> = {}): Promise<string> {
  return (await agents.create({ name, system: role, model: "claude-haiku-4-5", ...fields })).id;
}

async function team(role: string, tools: AgentCreateParams["tools"] = []): Promise<string> {
  return agent("lead", "lead", { multiagent: { type: "coordinator", agents: [await agent("reader", role, { tools })] } });
}

const cents = (amount: number) => ({ type: "limit", max_list_cost: { amount: String(amount), currency: "USD" } }) as const;
const message = (text: string): Sent => ({ type: "user.message", content: [{ type: "text", text }] });

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}

/** Starts a session, and opens its stream. */
async function start(t: TestContext, agentID: string, budget = 100) {
  const environment = await environments.create({ name: "lab" });
  const { id } = await sessions.create({ agent: agentID, environment_id: environment.id, budget: cents(budget) });
  const stream = await sessions.events.stream(id);
  t.after(() => stream.controller.abort());
  const live = stream[Symbol.asyncIterator]();

  const history = (...types: EventType[]) => all(sessions.events.list(id, { types, limit: 3 }));
  async function until(type: Streamed["type"]): Promise<Streamed[]> {
    const events: Streamed[] = [];
    while (events.at(-1)?.type !== type) {
      const next = await live.next();
      assert.ok(!next.done, `the stream ended before ${type}`);
      events.push(next.value);
    }
    return events;
  }
  return {
    id,
    history,
    until,
    send: (event: Sent) => sessions.events.send(id, { events: [event] }),
    async stop() {
      const idle = (await until("session.status_idle")).at(-1);
      assert.ok(idle?.type === "session.status_idle");
      return idle.stop_reason;
    },
    async lastReply(): Promise<string> {
      const reply = (await history("agent.message")).at(-1);
      assert.ok(reply?.type === "agent.message" && reply.content[0].type === "text");
      return reply.content[0].text;
    },
  };
}

test("a team", async (t) => {
  const c = await start(t, await team("reader"));
  await c.send(message("Review."));
  assert.deepEqual(await c.until("session.status_idle"), await c.history());
  assert.match(await c.lastReply(), /reader heard: Read it/);

  const [lead, reader] = await all(sessions.threads.list(c.id, { limit: 1 }));
  assert.equal(reader.parent_thread_id, lead.id);
  const own = await all(sessions.threads.events.list(reader.id, { session_id: c.id }));
  assert.ok(own.some((event) => event.type === "agent.message"));

  await c.send(message("Thanks."));
  assert.equal((await c.stop()).type, "end_turn");
  assert.equal(await c.lastReply(), "lead heard: Thanks.");
  assert.equal((await sessions.archive(c.id)).status, "terminated");
  await c.until("session.status_terminated");
});

test("the tool runner, for a member's call that asks first", async (t) => {
  const inputSchema = { type: "object", properties: { term: { type: "string" } } } as const;
  const about = { name: "lookup", description: "Finds a term." };
  const lookup = betaTool({ ...about, inputSchema, run: ({ term }) => `${term} is yearly` });
  const c = await start(t, await team("asker", [{ ...about, type: "custom", input_schema: inputSchema, permission_policy: { type: "always_ask" } }]));
  const calls = all(sessions.events.toolRunner(c.id, { tools: [lookup], maxIdleMs: 1 }));

  await c.send(message("Review."));
  const stop = await c.stop();
  assert.ok(stop.type === "requires_action");
  await c.send({ type: "user.tool_confirmation", tool_use_id: stop.event_ids[0], result: "allow" });

  assert.deepEqual((await calls).map((call) => [call.confirmation, call.posted]), [["allow", true]]);
  assert.match(await c.lastReply(), /asker heard: renewal is yearly/);
});

test("an interrupt", async (t) => {
  const c = await start(t, await team("sleeper"));
  await c.send(message("Review."));
  await c.until("agent.thread_message_sent");
  await c.send({ type: "user.interrupt" });
  assert.equal((await c.stop()).type, "end_turn");
  assert.deepEqual(await all(sessions.threads.list(c.id, { statuses: ["running"] })), []);
});

test("a budget that is reached and raised", async (t) => {
  const c = await start(t, await agent("solo", "spender"), 1);
  await c.send(message("One."));
  assert.equal((await c.stop()).type, "end_turn");
  await c.send(message("Two."));
  assert.equal((await c.stop()).type, "budget_reached");
  await sessions.update(c.id, { budget: cents(5) });
  assert.equal((await c.stop()).type, "end_turn");
  assert.equal((await sessions.retrieve(c.id)).usage.list_cost?.amount, "2");
});

test("versions", async () => {
  const id = await agent("solo", "first");
  await agents.update(id, { version: 1, system: "second" });
  await assert.rejects(agents.update(id, { version: 1, system: "third" }), Anthropic.ConflictError);
  assert.deepEqual((await all(agents.versions.list(id, { limit: 1 }))).map((version) => version.system), ["second", "first"]);
  assert.notEqual((await agents.archive(id)).archived_at, null);
});

test("a lost answer", async (t) => {
  const c = await start(t, await team("reader"));
  const lossy = client.withOptions({ baseURL: setting("COMPAT_LOSSY_URL") }).beta.sessions.events;
  await assert.rejects(lossy.send(c.id, { events: [message("Review.")] }), /already taken effect/);
  await c.stop();
  const keyed = await lossy.send(c.id, { events: [message("Thanks.")] }, { headers: { "Idempotency-Key": "thanks" } });
  assert.equal(keyed.data?.length, 1);
  await c.stop();
  assert.equal((await c.history("user.message", "session.thread_created")).length, 3);
});
