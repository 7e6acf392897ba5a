"""The Webhooks page."""

from app.pages import PageEntry

ENTRY = PageEntry("webhooks", "Webhooks", "broadcast", 30, "app.pages.webhooks.page:WebhooksPage")
