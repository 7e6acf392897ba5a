"""Talking with Hermes: the chat, Build with Hermes, and the plugin that gives its agent Clew's tools."""
