# The reviewer's model. Name any other that calls tools.
models:
  reviewer: {provider: anthropic, name: claude-haiku-4-5}
