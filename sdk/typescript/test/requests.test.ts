import { AuthenticationError, Cadre, CadreError, ConnectionError, formatUsd, InvalidRequestError, microUsd, NotFoundError, PermissionError } from "@cadre/sdk";
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { agent, apiKey, cue, Lab, patient } from "./lab.js";

test("dollars become micro-USD digit for digit", () => {
  for (let micro = 0; micro <= 1e15; micro = Math.ceil(micro * 1.001) + 1) {
    const dollars = formatUsd(micro).slice(1);
    assert.deepEqual([microUsd(dollars), microUsd(Number(dollars))], [micro, micro]);
  }
  assert.deepEqual([1.005, 8.2, 0.1 * 3, 0.000001, 1e9, "0.2500000"].map(microUsd), [1_005_000, 8_200_000, 300_000, 1, 1e15, 250_000]);
  assert.deepEqual([5_000_000, 685, -1_500_000].map(formatUsd), ["$5.00", "$0.000685", "-$1.50"]);
  for (const amount of [NaN, Infinity, -1, 1e-7, 0.0000015, 1e9 + 1, 1e21, "", "5 euros"]) assert.throws(() => microUsd(amount), CadreError);
});

test("a client refuses a faulty address or key, and never shows its key", () => {
  assert.throws(() => new Cadre({ baseUrl: "localhost:7420", apiKey }), /write it like/);
  assert.throws(() => new Cadre({ baseUrl: "http://127.0.0.1:7420/v1/", apiKey }), /ends in \/v1/);
  assert.throws(() => new Cadre({ apiKey: "" }), /CADRE_API_KEY/);
  assert.throws(() => new Cadre({ apiKey: "two\nlines" }), (error) => error instanceof CadreError && !error.message.includes("lines"));
  assert.doesNotMatch(inspect(new Cadre({ apiKey }), { depth: null }), new RegExp(apiKey));
});

test("a refusal has its class, code, field and request id", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  const refusal = await cadre.agents.create({ ...agent("solo"), model: "mian" }).catch((error: unknown) => error);
  assert.ok(refusal instanceof InvalidRequestError);
  assert.deepEqual([refusal.name, refusal.status, refusal.code, refusal.param], ["InvalidRequestError", 400, "validation_failed", "model"]);
  assert.match(refusal.requestId, /^req_/);

  await assert.rejects(cadre.sessions.stream("ses_none").next(), NotFoundError);
  await assert.rejects(new Cadre({ baseUrl: lab.url, apiKey: "wrong" }).agents.list().all(), AuthenticationError);
  const { secret } = await cadre.keys.create({ scopes: ["sessions:read"] });
  await assert.rejects(new Cadre({ baseUrl: lab.url, apiKey: secret }).agents.create(agent("solo")), PermissionError);
  await assert.rejects(cadre.agents.get(""), /names nothing/);
  await assert.rejects(cadre.agents.delete(".."), /names nothing/);
  await assert.rejects(cadre.sessions.create({ agent_id: "solo", message: "Go.", run_budget_micro_usd: NaN }), /run_budget_micro_usd is NaN/);
  await assert.rejects(cadre.agents.create(agent("solo"), { idempotencyKey: "" }), /idempotencyKey/);
  await assert.rejects(cadre.agents.update("solo", { budget: { capUsd: 1, cap_micro_usd: 1 } }), /keep one/);
});

test("a POST takes effect once, however its answers are lost", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  await cadre.agents.create(agent("solo"));
  const faults: ((signal?: AbortSignal | null) => Promise<Response>)[] = [
    () => Promise.reject(new Error("reset")),
    () => Promise.resolve(new Response("<html>Bad gateway</html>", { status: 502 })),
    (signal) => new Promise((_, reject) => signal?.addEventListener("abort", () => reject(new Error("timed out")))),
  ];
  const lossy = new Cadre({
    baseUrl: lab.url,
    apiKey,
    timeoutMs: 1_000,
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      return faults.shift()?.(init?.signal) ?? response;
    },
  });
  const request = { agent_id: "solo", message: "Go." };
  const first = await lossy.sessions.create(request);

  lab.cutAfterBytes = 0;
  const lost = await cadre.sessions.create(request, { maxRetries: 1 }).catch((error: unknown) => error);
  lab.cutAfterBytes = Infinity;
  assert.ok(lost instanceof ConnectionError && lost.idempotencyKey);
  const second = await cadre.sessions.create(request, { idempotencyKey: lost.idempotencyKey });

  assert.deepEqual([faults.length, lab.cuts], [0, 2]);
  assert.deepEqual((await cadre.sessions.list().all()).map((session) => session.id), [second.id, first.id]);
  await assert.rejects(cadre.sessions.create({ ...request, message: "Stop." }, { idempotencyKey: lost.idempotencyKey }), { code: "idempotency_conflict" });
});

test("a signal ends a stream, a wait between attempts and a call that has not begun", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  await cadre.agents.create(agent("solo"));
  const { id } = await cadre.sessions.create({ agent_id: "solo", message: "Go." });
  await cadre.runs.wait(id);
  const { last_seq } = await cadre.sessions.get(id);
  const reason = new Error("enough");
  const stop = new AbortController();

  const stream = cadre.sessions.stream(id, { after_seq: last_seq - 1 }, { signal: stop.signal });
  assert.equal((await stream.next()).value?.seq, last_seq);
  const reading = stream.next();
  const limited = cue();
  const waiting = new Cadre({
    baseUrl: lab.url,
    apiKey,
    fetch: () => {
      setImmediate(limited.give);
      return Promise.resolve(new Response(null, { status: 429, headers: { "Retry-After": "60" } }));
    },
  }).agents.get("solo", { signal: stop.signal });
  await limited.given;
  stop.abort(reason);

  const outcomes = await Promise.allSettled([reading, waiting, cadre.agents.delete("solo", { signal: stop.signal })]);
  assert.deepEqual(outcomes, Array(3).fill({ status: "rejected", reason }));
  assert.equal((await cadre.agents.get("solo")).name, "solo");
});

test("a stream outlasts a silence and a restart, but gives up on a server that it never reached", patient, async (t) => {
  const { lab, cadre } = await Lab.start(t);
  await cadre.agents.create(agent("solo"));
  const { id } = await cadre.sessions.create({ agent_id: "solo", message: "Go." });
  await cadre.runs.wait(id);
  const { last_seq } = await cadre.sessions.get(id);
  const reconnected = cue();
  let connections = 0;
  const stream = new Cadre({
    baseUrl: lab.url,
    apiKey,
    maxRetries: 0,
    timeoutMs: 1_000,
    fetch: (url, init) => {
      if (++connections === 2) reconnected.give();
      return fetch(url, init);
    },
  }).sessions.stream(id, { after_seq: last_seq });
  const next = stream.next();
  await reconnected.given;

  await lab.stop("SIGTERM");
  await assert.rejects(cadre.runs.stream(id, { maxRetries: 1 }).next(), ConnectionError);
  await lab.serve();
  await cadre.sessions.send(id, { message: "More." });

  assert.equal((await next).value?.seq, last_seq + 1);
  await stream.return();
});
