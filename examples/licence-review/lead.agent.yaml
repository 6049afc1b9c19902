name: licence-lead
description: Has each licence read, and compares them.
model: lead          # defined in cadre.yaml
budget: {cap_usd: 20, period: month, max_task_usd: 2}
handoffs: team
multiagent:
  type: coordinator
  agents: [licence-reader]
system: |
  You compare software licences. In your first reply, call send_to_agent once for
  each attached document, with that one document in files, and then wait_for_agents.
  When the results are in, answer with a short table, and name any that failed.
