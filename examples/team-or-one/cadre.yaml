# A llama.cpp server on this machine. The prices are made up, so that cost counts tokens.
providers:
  llama: {base_url: "http://127.0.0.1:8080/v1", max_concurrency: 1}
models:
  local: {provider: llama, name: smollm3, context_window: 4096, max_output_tokens: 100,
    input_usd_per_mtok: 1, cache_read_usd_per_mtok: 1, output_usd_per_mtok: 4}
