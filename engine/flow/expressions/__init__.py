"""The expression language: Jinja's syntax over JSON values. Jinja is imported only for more than a plain `{{name}}`."""
