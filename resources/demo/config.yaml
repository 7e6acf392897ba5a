# Clew's demo home. It is a copy, so change whatever you like.
model_catalog:
  enabled: false
security:
  allow_lazy_installs: false
