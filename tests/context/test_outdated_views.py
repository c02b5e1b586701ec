"""What a fold does with views and diffs of files that have changed since."""

from rolltop.context.folding.cost_fold import plan_cost_fold
from rolltop.context.folding.relevance import Need, needs_of
from rolltop.context.folding.stubs import CHANGED
from rolltop.context.folding.window_fold import plan_window_fold
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, ToolCall, ToolResult, User
from tests.context.logs import Log, prose, source


def change(log, path):
    log.add(Assistant(calls=(ToolCall("c", "shell", '{"command": "./format"}'),)))
    log.add(ToolResult(text="Done.", call="c", name="shell", diffs=(FileDiff(path, "modified", 3),)))


def work(log, steps=10):
    for _ in range(steps):
        log.step(prose(len(log.entries), 30))


def test_an_outline_says_when_its_file_has_changed_since():
    log = Log(fold="off")
    change(log, "src/tax.py")
    cart, tax = log.read("src/cart.py", source("price")), log.read("src/tax.py", source("tax"))
    change(log, "src/cart.py")
    work(log)
    log.fold("asked")
    assert log.sent(cart).startswith(f"[Folded to an outline of lines 1-120{CHANGED}; recall id={cart}]\n1: def")
    assert log.sent(tax).startswith(f"[Folded to an outline of lines 1-120; recall id={tax}]")

    change(log, "src/tax.py")
    work(log)
    log.fold("asked")
    assert log.sent(cart).count(CHANGED) == log.sent(tax).count(CHANGED) == 1
    log.check()


def test_a_view_that_the_notes_point_to_stays_whole():
    log = Log(fold="off")
    other, needed = log.read("src/cart.py", source("price", 3)), log.read("src/cart.py", source("refund", 3), 201)
    elsewhere = log.read("src/tax.py", source("refund", 3))
    change(log, "src/cart.py")
    work(log, 14)
    whole = log.sent(needed)
    log.add(plan_window_fold(log.state, "window", 4_000, 9_000, 4, "Next step: mend refund_1 in cart.py."))
    assert log.sent(needed) == whole
    assert not any("weight + some" in (log.sent(id) or "") for id in (other, elsewhere))
    log.check()


def test_a_diff_is_stale_once_its_turn_is_over_and_the_code_has_changed():
    log = Log(fold="off")
    diff = log.step("@@ -1 +1 @@\n-a\n+b", command="git diff")
    change(log, "cart.py")
    assert needs_of(log.state, 4)[diff] == Need.ORDINARY
    log.add(User(text="Now something else."))
    assert needs_of(log.state, 4)[diff] == Need.STALE


def test_a_function_that_takes_a_type_is_not_outlined_as_a_record():
    log = Log(fold="off")
    text = source("price").replace("(total, weight):", "(total: type, weight: tuple[type, ...]):  # type: ignore")
    view = log.read("cart.py", text * 4)
    work(log)
    log.fold("asked")
    assert "def price_3" in log.sent(view) and "total = " not in log.sent(view)


def read_three(log):
    names = ["cart.py", "tax.py", "rates.py"]
    return log.step("".join(f"==> {name} <==\n{source(name[:3], 3)}" for name in names), name="read", paths=names)


def test_a_view_of_several_files_that_stays_whole_names_those_that_changed():
    log = Log(fold="off")
    view = read_three(log)
    whole = log.sent(view)
    for path, names in ("cart.py", "cart.py"), ("rates.py", "cart.py, rates.py"):
        change(log, path)
        work(log, 14)
        log.read("tax.py", "rate = 1", 500)
        log.add(plan_window_fold(log.state, "window", 4_000, 12_000, 4))
        assert log.sent(view) == f"[Changed since this was read: {names}]\n{whole}"
        log.check()
    work(log)
    log.fold("asked")
    assert log.sent(view).startswith(f"[Folded to an outline{CHANGED}")


def test_a_cost_fold_names_the_changed_files_too():
    log = Log(fold="off")
    work(log, 60)
    view = read_three(log)
    change(log, "cart.py")
    log.add(plan_cost_fold(log.state, log.config, cold=True))
    assert log.sent(view).startswith("[Changed since this was read: cart.py]\n==> cart.py <==\ndef")
    log.check()
