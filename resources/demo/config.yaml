# Clew's demo home. It is a copy, so change whatever you like.
model_catalog:
  enabled: false
security:
  allow_lazy_installs: false
TELEGRAM_HOME_CHANNEL: "-1000000000001"
discord:
  require_mention: true
slack:
  require_mention: true
cron:
  model: small-1
skills:
  disabled: [inbox-summary]
platforms:
  webhook:
    enabled: true
    extra:
      host: 127.0.0.1
      routes:
        deploy-finished:
          description: Check a deployment once it is live
          events: [deployment_status]
          prompt: "{deployment.ref} is now on {deployment.environment}. Go through the checklist, and report what fails."
          skills: [deploy-checklist]
          deliver: telegram
