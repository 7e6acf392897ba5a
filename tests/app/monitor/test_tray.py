from app.monitor.tray import summary
from engine.api.notifications import Notification


def test_a_notification_holds_no_markup_and_many_make_one():
    assert summary([Notification("<b>x</b>", '<a href="x">y</a>', "r_1")]) == Notification(
        "‹b›x‹/b›", '‹a href="x"›y‹/a›', "r_1"
    )
    assert summary([Notification(f"n{n}", "", "r_1") for n in range(20)]) == Notification(
        "20 things need a look", "n0\nn1\nn2\nn3"
    )
