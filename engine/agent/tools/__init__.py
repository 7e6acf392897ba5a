"""The agent tools. Each function marked `@reads` or `@acts` in a module of this folder is one."""
