# As the default profile's stories.yaml.
- id: b2d4f6a80001
  name: Pull request triage
  schedule: 0 9 * * *
  prompt: List the pull requests that have waited more than a day, and say who should review each.
  skills: [review-guide]
  model: large-1
  provider: openrouter
  deliver: telegram
  past:
    outcomes: "............................xx"
    tokens: 64000
    usd_per_million: 5
    error: "RuntimeError: HTTP 402: Insufficient credits. Add more to go on."
    values:
      branch: [csv-export, date-picker, retry-payments, dark-theme, faster-search]
    calls:
      - [terminal, {command: git diff --stat main...$branch}, "3 files changed"]
    answers:
      - "Two are waiting: the CSV export, for Ines, and the date picker, for Mira.\n"
      - "One is waiting: the retry of failed payments, for Tomas.\n"

- id: b2d4f6a80002
  name: Support digest
  schedule: 30 17 * * 1-5
  prompt: Sum up today's support tickets by theme, and name the one that needs an engineer.
  model: large-1
  provider: openrouter
  deliver: telegram
  past:
    outcomes: "....................xx"
    tokens: 52000
    usd_per_million: 5
    error: "RuntimeError: HTTP 402: Insufficient credits. Add more to go on."
    values:
      theme: [invoice, export, sign-in, refund, timeout]
    calls:
      - [terminal, {command: grep -ril $theme tickets}, "tickets/4821.md"]
    answers:
      - "Nine tickets, five of them about invoices. Ticket 4821 needs an engineer.\n"
      - "A quiet day: three questions about exports, all answered.\n"
