import { Cadre, ConflictError, type SessionEvent } from "@cadre/sdk";
import assert from "node:assert/strict";
import { test } from "node:test";
import { agent, apiKey, cue, Lab, patient, send, stock, stockTool, wait } from "./lab.js";

test("a team runs a custom tool once, through a kill of the server and streams that are cut mid-frame", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  const [began, restarted] = [cue(), cue()];
  const items: string[] = [];
  const tool = stockTool(async ({ item }) => {
    items.push(item);
    began.give();
    await restarted.given;
    return `${item}: zwölf 🔩`;
  });
  const clerk = await cadre.agents.create({ ...agent("clerk", [stock("bolt")], [stock("nut")]), custom_tools: [tool] });
  const lead = await cadre.agents.create({
    name: "lead",
    model: "main",
    harness: "cadre",
    budget: { capUsd: 19.99, maxTaskUsd: 0.1 + 0.2, period: "month" },
    window: "immediate",
    system: JSON.stringify([[send("clerk"), wait]]),
  });
  assert.deepEqual(lead.budget, { cap_micro_usd: 19_990_000, max_task_micro_usd: 300_000, period: "month" });
  await cadre.agents.update(lead.id, { expected_version: lead.version, multiagent: { type: "coordinator", agents: [clerk.id] } });
  await assert.rejects(cadre.agents.update(lead.id, { expected_version: lead.version, multiagent: null }), ConflictError);

  lab.cutAfterBytes = 3_000; // room for any one frame
  const session = await cadre.sessions.create({ agent_id: lead.id, message: "Count them." });
  const streamed: SessionEvent[] = [];
  const streaming = (async () => {
    for await (const event of cadre.sessions.stream(session.id, { tree: true })) {
      if (event.type !== "message.delta") streamed.push(event);
      if (event.type === "session.idle" && event.session_id === session.id && event.data.stop_reason === "end_turn") return;
    }
  })();
  const running = cadre.toolRunner([tool]).run(session.run_id);
  await began.given;
  await lab.stop("SIGKILL");
  restarted.give();
  await lab.serve();

  assert.equal((await running).stop_reason, "end_turn");
  await streaming;
  assert.ok(lab.cuts >= 3, `only ${lab.cuts} connections were cut`);
  lab.cutAfterBytes = Infinity;
  assert.deepEqual(items, ["bolt", "nut"]);
  assert.match((await cadre.sessions.get(session.id)).result ?? "", /bolt: zwölf 🔩.*nut: zwölf 🔩/);
  assert.deepEqual(streamed, await cadre.sessions.events(session.id, { tree: true }).all());
  assert.deepEqual(streamed.map((event) => event.tree_seq), streamed.map((_, i) => i + 1));
});

test("a runner answers calls that already wait, 16 at once, and reports every failure", patient, async (t) => {
  const { cadre } = await Lab.start(t);
  const outputs: Record<string, () => unknown> = {
    object: () => ({ left: 12 }),
    nothing: () => undefined,
    thrown: () => Promise.reject(new Error("the warehouse is shut")),
    long: () => Promise.reject(new Error(`a${"🔩".repeat(1 << 20)}`)),
    bigint: () => 1n,
    huge: () => "x".repeat(2 << 20),
  };
  const full = cue();
  let [atWork, most] = [0, 0];
  const tool = stockTool(async ({ item }) => {
    most = Math.max(most, ++atWork);
    if (atWork === 16) setImmediate(full.give);
    await full.given;
    atWork--;
    return (outputs[item] ?? (() => item))();
  });
  const items = [...Object.keys(outputs), ...Array.from({ length: 14 }, (_, i) => `item ${i}`)];
  await cadre.agents.create({ ...agent("clerk", items.map(stock)), custom_tools: [tool] });
  const { id } = await cadre.sessions.create({ agent_id: "clerk", message: "Count." });
  const { stop_reason, pending_actions } = await cadre.runs.wait(id);
  assert.equal(stop_reason, "awaiting_tool_result");
  assert.deepEqual(await cadre.inbox().all(), pending_actions);

  const runner = cadre.toolRunner([tool]);
  await Promise.all([runner.run(id), runner.run(id)]);

  const events = await cadre.sessions.events(id).all();
  const results = pending_actions.map((call) => events.flatMap((e) => (e.type === "tool.completed" && e.data.tool_call_id === call.tool_call_id ? [e.data] : []))[0]);
  assert.equal(most, 16);
  assert.deepEqual(results.slice(0, 7).map((result) => result?.is_error), [false, false, true, true, true, true, false]);
  assert.deepEqual(results.slice(0, 3).map((result) => result?.output), [{ left: 12 }, null, "the warehouse is shut"]);
  assert.match(JSON.stringify(results.slice(3, 6)), /a🔩.*is not JSON.*was refused/);
  await assert.rejects(cadre.sessions.submitToolResult(id, { tool_call_id: results[0]?.tool_call_id ?? "", output: 13 }), { code: "state_conflict" });
});

test("a runner keeps a result that it could not post, and does not run the call again", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  let calls = 0;
  let mended = false;
  const tool = stockTool(() => ++calls);
  await cadre.agents.create({ ...agent("clerk", [stock("bolt")]), custom_tools: [tool] });
  const { id } = await cadre.sessions.create({ agent_id: "clerk", message: "Count." });
  const runner = new Cadre({
    baseUrl: lab.url,
    apiKey,
    fetch: (url, init) => fetch(url, init?.method === "POST" && !mended ? { ...init, headers: { Authorization: "Bearer expired" } } : init),
  }).toolRunner([tool]);

  await assert.rejects(runner.run(id), { code: "unauthorized" });
  mended = true;

  assert.deepEqual([(await runner.run(id)).stop_reason, calls], ["end_turn", 1]);
});

test("a runner posts a result again after a server's fault and a full disk", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  let calls = 0;
  const faults = [{ status: 500, code: "internal" }, { status: 507, code: "disk_full" }];
  const tool = stockTool(() => ++calls);
  await cadre.agents.create({ ...agent("clerk", [stock("bolt")]), custom_tools: [tool] });
  const { id } = await cadre.sessions.create({ agent_id: "clerk", message: "Count." });
  const runner = new Cadre({
    baseUrl: lab.url,
    apiKey,
    fetch: async (url, init) => {
      const fault = init?.method === "POST" && faults.shift();
      return fault ? Response.json({ error: { type: "api_error", code: fault.code, message: "injected", request_id: "req_1" } }, fault) : fetch(url, init);
    },
  }).toolRunner([tool]);

  assert.deepEqual([(await runner.run(id)).stop_reason, calls, faults], ["end_turn", 1, []]);
});

test("a runner remembers only its last 4,096 calls", patient, async () => {
  const ran: unknown[] = [];
  // Each run has one call, of its own id, which waits until the runner has had its turn.
  const cadre = new Cadre({ baseUrl: "http://127.0.0.1:1", apiKey, fetch: () => Promise.resolve(Response.json({})) });
  Object.assign(cadre.runs, {
    async *stream(id: string) {
      yield { pending_actions: [{ kind: "custom_tool", name: "stock", tool_call_id: id }] };
      await new Promise(setImmediate);
      yield { pending_actions: [], quiet: true };
    },
  });
  const runner = cadre.toolRunner([stockTool((_, { call }) => ran.push(call.tool_call_id))]);
  for (let i = 0; i <= 4096; i++) await runner.run(`call ${i}`);

  await runner.run("call 1");
  await runner.run("call 0");

  assert.deepEqual(ran.slice(4096), ["call 4096", "call 0"]);
});

test("a runner that is stopped posts what finished and leaves the rest", patient, async (t) => {
  const { cadre } = await Lab.start(t);
  const stop = new AbortController();
  const tool = stockTool(async ({ item }, { signal }) => {
    const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
    if (item === "gives up") stop.abort(new Error("shutting down"));
    await aborted;
    if (item === "gives up") signal.throwIfAborted();
  });
  await cadre.agents.create({ ...agent("clerk", [stock("finishes"), stock("gives up")]), custom_tools: [tool] });
  const { id } = await cadre.sessions.create({ agent_id: "clerk", message: "Count." });

  const runner = cadre.toolRunner([tool]);
  await assert.rejects(runner.run(id, { signal: stop.signal }), /shutting down/);

  assert.deepEqual((await cadre.runs.wait(id)).pending_actions.map((call) => call.args), [{ item: "gives up" }]);
  await runner.run(id);
  assert.match((await cadre.sessions.get(id)).result ?? "", /The tool was stopped, and may have done part of its work/);
});

test("a runner serves through an approval, ends a withdrawn call's function, and starts none while paused", patient, async (t) => {
  const { cadre } = await Lab.start(t);
  const [began, abandoned] = [cue(), cue()];
  let calls = 0;
  const tool = stockTool(async (_, { signal }) => {
    calls++;
    signal.addEventListener("abort", abandoned.give);
    began.give();
    await abandoned.given;
  });
  await cadre.agents.create({ ...agent("clerk", [stock("bolt")]), custom_tools: [tool], tools: { configs: { stock: { permission: "ask" } } } });
  const { id } = await cadre.sessions.create({ agent_id: "clerk", message: "Count." });
  const runner = cadre.toolRunner([tool]);
  const held = await runner.run(id);
  assert.equal(held.stop_reason, "awaiting_approval");
  await cadre.sessions.confirm(id, { tool_call_id: held.pending_actions[0]?.tool_call_id ?? "", decision: "allow" });
  await cadre.runs.wait(id);
  await cadre.runs.pause(id);
  assert.deepEqual([(await runner.run(id)).status, calls], ["paused", 0]);

  const serving = runner.serve(id);
  await cadre.runs.resume(id);
  await began.given;
  await cadre.sessions.send(id, { message: "Never mind." });
  await abandoned.given;

  assert.equal((await cadre.runs.wait(id)).stop_reason, "end_turn");
  await cadre.runs.cancel(id);
  await serving;
  assert.match((await cadre.sessions.get(id)).result ?? "", /withdrawn/);
});
