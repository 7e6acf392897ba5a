from PySide6.QtGui import QCursor


def take(studio):
    QCursor.setPos(300, 10)
    page = studio.open("overview").page
    studio.until(lambda: any("Convert" in row.buttons for row in page.savings.list.rows))
    studio.shoot("overview")
