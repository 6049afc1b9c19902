providers:
  lab: {api: openai-chat, base_url: "http://127.0.0.1:8080/v1/", api_key_env: LAB_KEY}
models:
  zai-org/GLM-5.2-FP8:
    provider: lab
    name: glm
    input_usd_per_mtok: 1
    output_usd_per_mtok: $3.10
    cache_read_usd_per_mtok: 0
    context_window: 64000
    max_output_tokens: 4096
    tools: false
    windows:
      loose: {service_tier: flex, input_usd_per_mtok: 0.5}
      priority:
  ollama/qwen3:8b:
limits: {team_concurrency: 8, running_sessions: 50, requests_per_minute: 600, max_steps: 40}
retries: {attempts: 2, first_delay: 10ms, idle_timeout: 1m30s}
prices: {tool_call_usd: 0.0001, storage_usd_per_gib: "0.02", machine_usd_per_hour: 0.36}
machine:
  driver: bubblewrap
  env: {CI: true, GOMAXPROCS: 2}
  mounts: [/opt/go/, cache]
  host_bash: allow
  workspace_roots: [..]
  memory_mib: 512
  processes: 64
network: {allow_private: ["localhost:3001", 10.0.0.0/8]}
mcp_servers:
  github: {command: [github-mcp-server, stdio], env: {API_KEY: {vault: github}, READ_ONLY: 1}}
  local: {command: [./bin/server, --depth, 3]}
vault: {key_file: keys/vault.key}
board: {tick: 1s}
managed_agents:
  budget: {cap_usd: 30, max_task_usd: 3, max_task_tokens: 90000, period: week}
