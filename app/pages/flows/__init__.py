"""The Flows page."""

from app.pages import PageEntry

ENTRY = PageEntry("flows", "Flows", "flow-arrow", 10, "app.pages.flows.page:FlowsPage")
