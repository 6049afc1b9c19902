providers:
  scripted: {api: openai-chat, base_url: "http://127.0.0.1:7421/v1"}
models:
  main: {provider: scripted, input_usd_per_mtok: 1, output_usd_per_mtok: 3, max_output_tokens: 2000}
limits: {max_steps: 5}
retries: {attempts: 1}
