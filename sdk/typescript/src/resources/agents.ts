import { CadreError } from "../errors.js";
import { list, type List } from "../list.js";
import { microUsd, type Dollars } from "../money.js";
import type { FilterOf, QueryOf, Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import type { Agent, Board } from "../types.js";
import { Resource } from "./resource.js";

/** An agent's caps: in dollars, or in micro-USD as answers have them. */
export type BudgetInput = Schemas["Budget"] & {
  /** The most that the agent pays in one period. */
  capUsd?: Dollars;
  /** The default cap of one session. */
  maxTaskUsd?: Dollars;
};

export type AgentCreate = Omit<Schemas["AgentSpec"], "budget"> & { budget: BudgetInput };

type Resettable = Omit<Schemas["AgentUpdate"], "budget" | "expected_version">;

/** A field that is left out stays, and null restores its default. `budget` is merged, and any other value replaced. */
export type AgentUpdate = { [Field in keyof Resettable]: Resettable[Field] | null } & { budget?: BudgetInput; expected_version?: number };

/** Agents and their versions. Wherever a method takes an agent's id, its name works too. */
export class Agents extends Resource {
  async create(agent: AgentCreate, options?: RequestOptions): Promise<Agent> {
    return this.transport.json("createAgent", { body: inMicroUsd(agent) }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Agent> {
    return this.transport.json("getAgent", { path: { id } }, options);
  }

  list(filter?: FilterOf<"listAgents">, options?: RequestOptions): List<Agent> {
    return list(this.transport, "listAgents", { filter }, options);
  }

  /** Adds a version. With `expected_version`, a change that has lost a race is refused with `version_conflict`. */
  async update(id: string, update: AgentUpdate, options?: RequestOptions): Promise<Agent> {
    return this.transport.json("updateAgent", { path: { id }, body: inMicroUsd(update) }, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Schemas["Deleted"]> {
    return this.transport.json("deleteAgent", { path: { id } }, options);
  }

  /** Creates or updates agents by name, all or nothing. Here a roster may name its members. */
  async apply(change: { agents: AgentCreate[]; dry_run?: boolean }, options?: RequestOptions): Promise<Schemas["ApplyResult"]> {
    return this.transport.json("applyAgents", { body: { ...change, agents: change.agents.map(inMicroUsd) } }, options);
  }

  versions(id: string, options?: RequestOptions): List<Schemas["AgentVersion"]> {
    return list(this.transport, "listAgentVersions", { path: { id } }, options);
  }

  version(id: string, version: number, options?: RequestOptions): Promise<Schemas["AgentVersion"]> {
    return this.transport.json("getAgentVersion", { path: { id, version: String(version) } }, options);
  }

  /** Adds a version with an earlier one's configuration. */
  rollback(id: string, rollback: Schemas["Rollback"], options?: RequestOptions): Promise<Agent> {
    return this.transport.json("rollbackAgent", { path: { id }, body: rollback }, options);
  }

  /** What the agent has paid in its current period. */
  spend(id: string, query: QueryOf<"getSpend"> = {}, options?: RequestOptions): Promise<Schemas["Spend"]> {
    return this.transport.json("getSpend", { path: { id }, query }, options);
  }

  board(id: string, options?: RequestOptions): Promise<Board> {
    return this.transport.json("getAgentBoard", { path: { id } }, options);
  }
}

function inMicroUsd<T extends { budget?: BudgetInput }>(agent: T): T {
  if (!agent.budget) return agent;
  const { capUsd, maxTaskUsd, ...budget } = agent.budget;
  for (const [dollars, field] of [[capUsd, "cap_micro_usd"], [maxTaskUsd, "max_task_micro_usd"]] as const) {
    if (dollars === undefined) continue;
    if (budget[field] !== undefined) throw new CadreError(`budget.${field} is given in dollars too; keep one of the two`);
    budget[field] = microUsd(dollars);
  }
  return { ...agent, budget };
}
