from PySide6.QtGui import QCursor


def take(studio):
    QCursor.setPos(300, 10)
    page = studio.open("overview").page
    studio.until(lambda: page.loaded and not page.feeds.own.report.unjudged)
    studio.shoot("overview")
