"""Budgets, the watch, a stopped gateway and a rejection's reason, in the window."""

import time

from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from app.editing.alerts import set_up_watch
from engine.api import budgets
from engine.api.budgets import Allowance
from engine.api.watch import setup
from tests.support.agent import loopback_signal
from tests.support.crons import job, put, write_jobs
from tests.support.flows import add_blocking_type, build
from tests.support.pages.crons import CronsPageObject
from tests.support.pages.flow_runs import RunningFlowPageObject
from tests.support.pages.monitor import TrayPageObject


def type_into(user, dialog, name, text):
    user.focus(dialog)
    user.click(user.find(QLineEdit, name, within=dialog))
    user.type(text)


def test_a_flow_stops_at_its_budget_goes_on_and_is_rejected_with_a_reason(open_window, user, workspace, api):
    def pay(call):
        call.spend_call()
        call.info.update(cost_usd=3)
        return {"value": "paid"}

    add_blocking_type(workspace, "test.pay", pay)
    nodes = {"a": "test.pay", "b": "test.pay", "ask": "logic.ask", "why": "output.preview"}
    flow = build(nodes, "a.value b.value", "b.value ask.value", "ask.reason why.value")
    page = RunningFlowPageObject.showing(flow, open_window, user, workspace)
    page.do("flow.budget")
    type_into(user, dialog := user.find(QDialog, "Budget of Test"), "Amount", "2.50")
    user.push("Save", dialog)
    assert user.until(lambda: budgets.listed(api))[0].allowance == Allowance(2.5)
    user.until(lambda: not QApplication.activeModalWidget())
    user.focus(page.window)
    user.push("Run")
    user.until(lambda: "stopped at the flow's budget" in (page.notice("ending") or ""))
    user.push("Budget…")
    user.focus(dialog := user.find(QDialog, "Budget of Test"))
    user.push("Resume for this day", dialog)
    user.until(lambda: budgets.listed(api)[0].was_resumed)
    page.do("run.resume")
    user.until(lambda: page.can("run.answer"))
    page.do("run.answer")
    type_into(user, user.find(QDialog, "Ask me"), "Reason", "Too dear")
    user.press("Return")
    user.until(lambda: page.ending == "done")
    assert page.state("why").rows[0].text == "Too dear"


def test_the_watch_and_a_jobs_budget_are_set_up_and_a_stopped_gateway_shows(
    hermes, providers, open_window, user, home, api
):
    loopback_signal(hermes, providers)
    write_jobs(home, job())
    page = CronsPageObject.opened(open_window, user)
    set_up_watch(page.window, page.window.api)
    user.focus(dialog := user.find(QDialog, "Be told while Clew is closed"))
    user.push("Start watching", dialog)
    assert user.until(lambda: setup.status(api).deliver) == ("signal",)
    user.until(lambda: not QApplication.activeModalWidget())
    user.focus(page.window)
    page.go_to("job1")
    user.push("Set a budget…")
    type_into(user, dialog := user.find(QDialog, "Budget of Name of job1"), "Amount", "4")
    user.push("Save", dialog)
    user.until(lambda: page.says("$0.00 of $4.00 today"))
    tray = TrayPageObject(page.window.api, user)
    put(home / "cron" / "ticker_heartbeat", str(time.time() - 900))
    user.until(lambda: "not running" in tray.tooltip and page.rail_alert)
    tray.quit()
