import { list, type List } from "../list.js";
import type { Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import { Resource } from "./resource.js";

/** URLs to which events are posted. */
export class Webhooks extends Resource {
  /** Only this answer holds the signing secret. */
  create(webhook: Schemas["WebhookCreate"], options?: RequestOptions): Promise<Schemas["Webhook"]> {
    return this.transport.json("createWebhook", { body: webhook }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Schemas["Webhook"]> {
    return this.transport.json("getWebhook", { path: { id } }, options);
  }

  list(options?: RequestOptions): List<Schemas["Webhook"]> {
    return list(this.transport, "listWebhooks", {}, options);
  }

  update(id: string, update: Schemas["WebhookUpdate"], options?: RequestOptions): Promise<Schemas["Webhook"]> {
    return this.transport.json("updateWebhook", { path: { id }, body: update }, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Schemas["Deleted"]> {
    return this.transport.json("deleteWebhook", { path: { id } }, options);
  }

  test(id: string, options?: RequestOptions): Promise<Schemas["WebhookDelivery"]> {
    return this.transport.json("testWebhook", { path: { id } }, options);
  }

  rotate(id: string, options?: RequestOptions): Promise<Schemas["Webhook"]> {
    return this.transport.json("rotateWebhookSecret", { path: { id } }, options);
  }

  deliveries(id: string, options?: RequestOptions): List<Schemas["WebhookDelivery"]> {
    return list(this.transport, "listWebhookDeliveries", { path: { id } }, options);
  }

  retry(id: string, deliveryId: string, options?: RequestOptions): Promise<Schemas["WebhookDelivery"]> {
    return this.transport.json("retryWebhookDelivery", { path: { id, delivery_id: deliveryId } }, options);
  }
}
