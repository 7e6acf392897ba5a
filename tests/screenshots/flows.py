DIGEST = """**Modern heat pumps keep working well below freezing.**

- Cold-climate models hold full output to about -15 °C. https://example.org/1
- They use half the energy of resistance heating. https://example.org/2
"""


def take(studio):
    studio.providers.answer = lambda body: DIGEST
    editor = studio.open("Web research digest").page.editor
    session = studio.until(lambda: editor.session)
    editor.page.commands["run.all"].trigger()
    studio.until(lambda: session.run.view and not session.run.active)
    editor.canvas.select(["digest"])
    editor.canvas.fit()
    studio.shoot("flows")
