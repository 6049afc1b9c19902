# The team's two models. Name any others that call tools. From this folder:
#
#   cadre run -f . --file '/usr/share/common-licenses/*GPL-*' "Compare these licences."
models:
  lead: {provider: anthropic, name: claude-haiku-4-5}
  reader: {provider: anthropic, name: claude-haiku-4-5}
