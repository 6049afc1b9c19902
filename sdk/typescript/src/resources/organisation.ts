import { list, type List } from "../list.js";
import type { Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import { Resource } from "./resource.js";

/** The catalogue, with prices. */
export class Models extends Resource {
  get(id: string, options?: RequestOptions): Promise<Schemas["Model"]> {
    return this.transport.json("getModel", { path: { id } }, options);
  }

  list(options?: RequestOptions): List<Schemas["Model"]> {
    return list(this.transport, "listModels", {}, options);
  }
}

/** The organisation's credit. */
export class Balance extends Resource {
  get(options?: RequestOptions): Promise<Schemas["Balance"]> {
    return this.transport.json("getBalance", {}, options);
  }

  update(update: Schemas["BalanceUpdate"], options?: RequestOptions): Promise<Schemas["Balance"]> {
    return this.transport.json("setBalance", { body: update }, options);
  }
}

/** API keys. */
export class Keys extends Resource {
  /** Only this answer holds the key's secret. */
  create(key: Schemas["KeyCreate"], options?: RequestOptions): Promise<Schemas["Key"]> {
    return this.transport.json("createKey", { body: key }, options);
  }

  list(options?: RequestOptions): List<Schemas["Key"]> {
    return list(this.transport, "listKeys", {}, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Schemas["Deleted"]> {
    return this.transport.json("deleteKey", { path: { id } }, options);
  }
}

/** Instructions that agents load when they need them. */
export class Skills extends Resource {
  upload(skill: Schemas["SkillUpload"], options?: RequestOptions): Promise<Schemas["Skill"]> {
    return this.transport.json("uploadSkill", { body: skill }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Schemas["Skill"]> {
    return this.transport.json("getSkill", { path: { id } }, options);
  }

  list(options?: RequestOptions): List<Schemas["Skill"]> {
    return list(this.transport, "listSkills", {}, options);
  }

  versions(id: string, options?: RequestOptions): List<Schemas["Skill"]> {
    return list(this.transport, "listSkillVersions", { path: { id } }, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Schemas["Deleted"]> {
    return this.transport.json("deleteSkill", { path: { id } }, options);
  }
}

/** Credentials, whose values no answer holds. */
export class Vault extends Resource {
  set(credential: Schemas["CredentialSet"], options?: RequestOptions): Promise<Schemas["Credential"]> {
    return this.transport.json("setCredential", { body: credential }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Schemas["Credential"]> {
    return this.transport.json("getCredential", { path: { id } }, options);
  }

  list(options?: RequestOptions): List<Schemas["Credential"]> {
    return list(this.transport, "listCredentials", {}, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Schemas["Deleted"]> {
    return this.transport.json("deleteCredential", { path: { id } }, options);
  }
}
