# The demo's second profile.
model_catalog:
  enabled: false
security:
  allow_lazy_installs: false
TELEGRAM_HOME_CHANNEL: "-1000000000002"
model:
  default: large-1
  provider: openrouter
