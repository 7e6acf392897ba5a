# Becomes jobs.json, outputs, executions and sessions when the demo home is copied. All of it is invented.
# In `outcomes`, oldest first:
# a dot is a run that worked, an x one that failed, a - one whose monitor saw no change, a ? one that only seems to
# have worked, an f one that the job's flow did, and a ! one that the flow handed back to the agent.
# A call is [tool, arguments, result], as in demo_chats.yaml. In calls and answers, $name takes its turn of `values`.
- id: a1c3e5f70001
  name: Morning briefing
  schedule: 30 7 * * 1-5
  script: weather.py
  prompt: |
    Write my briefing for today: the weather above, my first three meetings, and the papers worth reading.

    Keep it under 150 words. Lead with anything that changes my morning.
  skills: [morning-briefing, house-style]
  context_from: [a1c3e5f70002]
  enabled_toolsets: [web, file]
  deliver: origin
  origin: {platform: telegram, chat_id: "-1000000000001", chat_name: Ada}
  past:
    outcomes: "........x............."
    tokens: 18400
    usd_per_million: 3.4
    error: "RuntimeError: HTTP 529: the provider is overloaded"
    answers:
      - |
        **Rain from 15:00, so take the early train back.** 9 °C now, 12 °C at noon.

        - 09:30 Stand-up
        - 11:00 Pricing review with Mira
        - 14:00 Interview: platform engineer

        Worth reading: *Cheap verifiers for long agent runs*.
      - |
        **Dry and bright all day.** 7 °C now, 13 °C at noon.

        - 09:30 Stand-up
        - 10:30 Pricing review with Mira
        - 16:00 Dentist

        Worth reading: *When retrieval hurts*.

- id: a1c3e5f70002
  name: arXiv digest
  schedule: 0 6 * * *
  prompt: Find yesterday's papers on agent evaluation. Pick at most three, and say in one line why each matters.
  skills: [arxiv-digest]
  enabled_toolsets: [web]
  past:
    outcomes: ".............................."
    tokens: 41000
    usd_per_million: 3.1
    values:
      topic: [agent evaluation, verifiers for long runs, benchmark contamination, retrieval and accuracy, judging tool use]
    calls:
      - [web_search, {query: $topic}, {success: true, data: {web: [{title: A new paper, url: "https://example.org/paper"}]}}]
    answers:
      - |
        1. *Cheap verifiers for long agent runs*: a small model catches most derailed runs by step ten.
        2. *Benchmarks age*: scores on reworded tasks drop by a fifth.
      - |
        1. *When retrieval hurts*: more context lowered accuracy on a third of the tasks.

- id: a1c3e5f70003
  name: Nightly backup check
  schedule: 15 3 * * *
  script: check_backup.py
  prompt: Read the check above. If a backup is missing or over a day old, say which and what to try first.
  skills: [backup-verify]
  deliver: local
  failure_deliver: telegram
  past:
    outcomes: "................xxxx"
    tokens: 6200
    usd_per_million: 3.4
    error: |
      Script exited with code 1
      stderr:
      Traceback (most recent call last):
        File "scripts/check_backup.py", line 23, in <module>
          main()
        File "scripts/check_backup.py", line 17, in main
          for archive in sorted(BACKUPS.iterdir()):
      FileNotFoundError: [Errno 2] No such file or directory: '/mnt/nas/backups'
    answers: ["All three backups are fresh. The largest, photos.tar.zst, is 212 GB.\n"]

- id: a1c3e5f70004
  name: Disk space report
  schedule: 0 8 * * *
  prompt: Check how full the disks are. If any is over 80%, list what is safe to remove.
  skills: [disk-space-report]
  enabled_toolsets: [terminal]
  deliver: telegram
  past:
    outcomes: ".............................."
    tokens: 12900
    usd_per_million: 3.4
    values:
      share: [71, 70, 70, 69, 68, 69, 67]
      used: [326, 321, 320, 316, 313, 317, 308]
      free: [134, 139, 140, 144, 147, 143, 152]
    calls:
      - [terminal, {command: df -h /}, "Filesystem  Size  Used Avail Use%\n/dev/sda2   460G  ${used}G  ${free}G  $share%"]
      - [terminal, {command: du -sh notes scans}, "24K\tnotes\n16K\tscans"]
    answers: ["The root disk is $share% full, with ${free}G free. Nothing needs removing.\n"]

- id: a1c3e5f70005
  name: Competitor watch
  schedule: 0 9 * * 1
  prompt: Compare the pricing and changelog pages of our three competitors with last week's. Report only what changed.
  skills: [competitor-watch]
  enabled_toolsets: [web, file]
  monitor_script: pricing_pages.py
  context_from: [self]
  deliver: discord:#market
  last_delivery_error: "Discord answered 403: the bot may not post in #market"
  past:
    outcomes: ".--.-."
    notepad:
      northwind: "Team plan $22 a seat. The changelog moved to /releases."
      contoso: "The pricing page needs no sign-in."
    tokens: 88000
    usd_per_million: 3.2
    answers: ["Northwind raised its team plan from $18 to $22 a seat. The other two are unchanged.\n"]

- id: a1c3e5f70006
  name: Free space guard
  schedule: every 30m
  script: free_space.py
  no_agent: true
  past:
    outcomes: "........................"
    answers: ["134 GB free (29%).\n", "135 GB free (29%).\n"]

- id: a1c3e5f70007
  name: Weekly status report
  schedule: 0 16 * * 5
  prompt: Write this week's status report from the merged pull requests and the closed tickets.
  skills: [status-report, jira-export]
  model: local-32b
  provider: custom
  deliver: telegram,slack
  past:
    outcomes: "....."
    tokens: 27000
    answers: ["I could not load the skills status-report and jira-export, so this covers pull requests only.\n"]

- id: a1c3e5f70008
  name: Invoice reminders
  schedule: 0 10 * * 2
  prompt: Draft a reminder for each invoice that is more than 14 days late. Send nothing yourself.
  skills: [invoice-reminder]
  deliver: telegram
  state: paused
  paused_reason: the books are being moved to the new accounting system
  past:
    outcomes: "......"
    stopped_days_ago: 12
    tokens: 9100
    usd_per_million: 3.4
    answers: ["Two drafts are ready: invoice 1042 (19 days late) and invoice 1047 (15 days late).\n"]

- id: a1c3e5f70009
  name: Release notes draft
  schedule: 0 17 * * 4
  prompt: Draft release notes from the pull requests that were merged since the last tag.
  skills: [release-notes]
  model: large-1
  provider: openrouter
  last_status: blocked_config
  past:
    outcomes: "....x"
    tokens: 33000
    usd_per_million: 5
    values:
      area: [export, date-picker, payments, search]
    calls:
      - [terminal, {command: git log --oneline -- src/$area}, "a1b2c3d Mend it"]
    error: "[blocked_config] The provider openrouter has no API key."
    answers: ["**New:** export to CSV. **Fixed:** the date picker in right-to-left languages.\n"]

- id: a1c3e5f7000a
  name: Water the plants
  schedule: 0 18 * * 0
  prompt: Remind me to water the plants, in one friendly line.
  deliver: telegram

- id: a1c3e5f7000b
  name: Renew the domain
  schedule: in 1h
  prompt: Remind me that example.org expires in a week.
  deliver: telegram
  state: completed
  past:
    outcomes: "."
    stopped_days_ago: 3
    tokens: 2100
    usd_per_million: 3.4
    answers: ["example.org expires in a week. Renew it today.\n"]

- id: a1c3e5f7000c
  name: Sync my notes
  schedule: 0 22 * * *
  prompt: Commit what changed in my notes, and push it.
  enabled_toolsets: [terminal]
  past:
    outcomes: "........................??????"
    tokens: 7400
    usd_per_million: 3.4
    calls:
      - [terminal, {command: git -C notes commit -qam "Daily notes" && git -C notes push}, "Everything up-to-date"]
    answers: ["The notes are committed and pushed.\n"]
    suspect:
      calls:
        - - terminal
          - {command: git -C notes commit -qam "Daily notes" && git -C notes push}
          - {output: "git@example.org: Permission denied (publickey).", exit_code: 128, error: null}
      answer: "I could not push the notes: the server answered Permission denied (publickey).\n"

- id: a1c3e5f7000d
  name: Urgent mail watch
  schedule: every 30m
  prompt: Look at my new mail. If something can't wait, tell me. Otherwise reply [SILENT].
  deliver: telegram
  past:
    outcomes: "."
    repeated: 530
    tokens: 3600
    usd_per_million: 3.4
    values:
      subject: [Lunch on Friday, Your receipt, Re the slides, Ten new ways to save, Your parcel is on its way]
    calls:
      - [terminal, {command: mail --headers}, "1 new: $subject"]
    answers: ["[SILENT]"]

- id: a1c3e5f7000e
  name: Bills that are due
  schedule: 45 8 * * *
  prompt: Remind me of the bills that are due within a week.
  deliver: telegram
  past:
    outcomes: "..................fffffff!ff!f!f"
    tokens: 21000
    usd_per_million: 3.4
    flow: bill-reminders
    fallback: "Due soon: a bill has no date, where all earlier ones had one."
    values:
      bill: [Rent, Phone, Electricity, Insurance, Internet]
      amount: ["950.00", "19.99", "74.50", "41.20", "35.00"]
    calls:
      - [terminal, {command: cat notes/bills-due.txt}, "$bill: $amount"]
    answers: ["Due within a week. $bill: $amount\n"]
