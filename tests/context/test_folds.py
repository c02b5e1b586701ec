from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rolltop.context.cost.meter import read_meter
from rolltop.context.cost.pricing import LOCAL, CachePricing
from rolltop.context.cost.reopen_gate import SHUT_GATE
from rolltop.context.folding import manual
from rolltop.context.folding.window_fold import clear
from rolltop.context.projection import project
from rolltop.core.entries import Assistant, Notice, Pin, ToolCall, User
from tests.context.logs import Log, failing_run, prose, source


def undo(log, id):
    before = project(entry for entry in log.entries.values() if entry.id < id)
    log.add(manual.unfold(id, log.entries[id].body, before))


def work(log, steps, lines=40):
    return [log.step(prose(len(log.entries), lines)) for _ in range(steps)]


def meter(log):
    return read_meter(log.state, log.config.settings, log.config.pricing, lambda model: None)


def test_requests_only_grow_between_folds():
    log = Log(window=16_000)
    for n in range(120):
        log.prepare()
        before = list(log.state.messages)
        log.step(prose(n, 30))
        assert all(old is new for old, new in zip(before, log.state.messages, strict=False))
    assert 3 < len(log.folds) < 20


def test_a_rule_outlives_hundreds_of_turns_even_inside_a_long_paste():
    log = Log(window=8000)
    log.add(User(text="Never touch migrations."))
    log.add(User(text=prose(0, 200) + "\nDo not rename the tables.\n" + prose(1, 20)))
    for n in range(200):
        log.add(User(text=f"Now see to part {n} of the work, with some care, and then tell me about it."))
        work(log, 1)
    assert len(log.folds) > 5
    assert "Never touch migrations." in [message.text for message in log.state.messages]
    assert "Do not rename the tables." in log.text


def test_only_the_latest_notice_of_a_lasting_topic_outlives_folds():
    log = Log(window=8000)
    for text in ("the old plan", "the new plan"):
        log.add(Notice(text=text, topic="plan", title="", lasting=True))
    log.add(Notice(text="a passing remark", topic="nudge", title=""))
    work(log, 40)
    assert [text in log.text for text in ("the old plan", "the new plan", "a passing remark")] == [False, True, False]


def test_a_loaded_skill_outlives_folds():
    log = Log(window=8000)
    id = log.step(prose(0, 20), name="read", paths=[".rolltop/skills/release/SKILL.md"])
    work(log, 60)
    assert len(log.folds) > 5
    assert log.sent(id) == prose(0, 20)


@pytest.mark.parametrize("calls", [1, 8, 200])
@pytest.mark.parametrize("fold", ["when-it-pays", "off"])
def test_one_huge_step_still_fits(calls, fold):
    log = Log(window=8000, fold=fold)
    log.step(*(prose(n, 500) for n in range(calls)), name="write", path="a", content=prose(9, 600))
    log.prepare()
    assert log.state.used <= 8000 * 0.95
    assert "Do the job." in log.text
    log.check()


def test_a_fold_can_be_undone_exactly():
    log = Log()
    log.add(manual.drop(log.state, [work(log, 8)[2]]))
    before = list(log.state.messages)
    fold = log.fold("asked")
    assert log.state.messages != before
    undo(log, fold)
    assert log.state.messages == before


def test_pinning_a_folded_result_brings_it_back_whole_with_its_call():
    log = Log(window=50_000)
    id = log.step(prose(0, 30), "\x1b[1m" + prose(1, 60))
    work(log, 8)
    log.fold("asked")
    log.add(Pin(entries=(id,)))
    work(log, 200)
    assert log.sent(id) == "\x1b[1m" + prose(1, 60)
    log.check()


def test_signed_reasoning_goes_only_behind_the_change():
    log = Log()
    ids = [log.step(prose(n, 20), opaque={"signature": n}) for n in range(4)]
    log.add(manual.drop(log.state, [ids[1]]))
    assert [bool(m.opaque) for m in log.state.messages if m.role == "assistant"] == [True, True, False, False]


def test_a_fold_for_price_waits_until_it_pays_and_then_it_does():
    hosted, local, never = Log(), Log(pricing=LOCAL), Log(fold="at-threshold")
    for log in (hosted, local, never):
        work(log, 15)
        assert not log.folds
        work(log, 85)
    assert {fold.reason for fold in hosted.folds} == {"price"}
    assert len(hosted.folds) > len(local.folds)
    assert not never.folds
    assert meter(hosted).saved_share > 0.2


def test_an_expired_cache_makes_a_fold_free():
    log = Log(pricing=CachePricing(life=300))
    work(log, 28)
    assert log.prepare(idle=200) is None
    assert log.prepare(idle=400)
    assert log.folds[-1].reason == "expiry"


@pytest.mark.parametrize("window", [8000, 200_000])
def test_what_the_user_said_with_a_refusal_or_an_answer_outlives_folds(window):
    log = Log(window=window)
    log.step("Refused: this was not approved. Leave the staging database alone.", status="refused")
    log.step("The user chose: SQLite", name="ask", question="Which store?")
    work(log, 120)
    assert len(log.folds) > 1
    assert "Leave the staging database alone." in log.text
    assert "The user chose: SQLite" in log.text
    log.check()


def test_a_folded_write_cannot_be_mistaken_for_content():
    log = Log(profile="small")
    log.step("Written.", name="write", path="a.py", content=prose(0, 100))
    work(log, 100)
    assert not any(fold.gone for fold in log.folds)
    assert log.state.messages[1].calls[0].arguments.startswith('{"path":"a.py","folded":"recall id=3 ')


def test_the_savings_have_four_states_and_are_net():
    assert meter(Log(shape=False, fold="at-threshold")).savings == "off"
    log = Log(policy=SHUT_GATE)
    ids = work(log, 10)
    log.step("Nothing matches.", name="recall", query="heron")
    log.step("ok")
    assert (meter(log).savings, meter(log).reopens) == ("empty", 0)
    log.step("\x1b[31mx\x1b[0m" * 100)
    log.step("ok")
    assert meter(log).savings == "gain"
    log.step(prose(ids[0], 40), name="recall", id=ids[0])
    log.step("ok")
    assert (meter(log).savings, meter(log).reopens) == ("loss", 1)


def test_a_fold_that_the_window_forces_is_neither_a_saving_nor_a_loss():
    log = Log(window=8000, shape=False, fold="off")
    work(log, 60)
    assert len(log.folds) > 3
    assert abs(meter(log).saved_share) < 0.01


def test_a_session_that_ends_just_after_a_cost_fold_loses_little():
    log = Log(shape=False)
    for n in range(60):
        log.add(User(text=prose(n, 60)))
        work(log, 1, lines=250)
        assert meter(log).saved_share > -0.045
    assert log.folds


def test_a_cost_fold_that_cannot_be_afforded_yet_is_not_made_in_part():
    log = Log(shape=False)
    first = work(log, 1, lines=250)[0]
    while not log.folds:
        log.add(User(text=prose(len(log.entries), 30)))
        work(log, 1, lines=250)
    assert log.sent(first).startswith("[Folded")


def test_a_quote_is_what_the_change_then_costs():
    log = Log()
    change = manual.drop(log.state, [work(log, 10)[1]])
    pricing, usage = log.config.pricing, log.state.usage
    quote, unchanged = manual.quote(log.state, change, pricing, None), pricing.request(log.state.size, usage.reusable)
    log.add(change)
    assert quote.used == log.state.used
    assert quote.once == pytest.approx(pricing.request(log.state.size, usage.reusable) - unchanged)
    assert quote.once > 0 > quote.each_step


MOVES = ["step", "step", "wide", "repeat", "user", "answer", "broken", "ahead", "pin", "unpin", "drop", "back", "undo"]
MOVES += ["read", "edit", "fail", "notes"]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from([*MOVES, "asked", "expiry", "clear"]), st.integers(0, 99)), max_size=40))
def test_no_history_makes_an_invalid_request(moves):
    log = Log(window=6000, pricing=CachePricing(fresh=1000), keep_steps=1 + len(moves) % 3)
    for move, n in moves:
        play(log, move, n)
        in_view = {slot.id for slot in log.state.slots if slot.form != "stub"}
        assert log.state.pins <= in_view
        assert all(a.position.rank <= b.position.rank for a, b in pairwise(log.state.slots))
    log.check()
    log.add(Pin(entries=tuple(log.state.pins), pinned=False))
    log.add(User(text="The last request."))
    log.prepare()
    assert log.state.used <= 6000 * 0.8
    assert log.state.messages[-1].text == "The last request."


def play(log, move, n):
    state = log.state
    known = [id for id in state.originals.positions if id not in state.folds]
    id = known[n % len(known)]
    in_view = {slot.id for slot in state.slots if slot.form != "stub"}
    moves = {
        "step": lambda: log.step(prose(n, n)),
        "wide": lambda: log.step(prose(n, 60), "", prose(n + 1, 60)),
        "repeat": lambda: log.step(prose(0, 30), command="./again"),
        "read": lambda: log.read(f"f{n % 3}.py", source("f", n % 9 + 1)),
        "edit": lambda: log.edit(f"f{n % 3}.py", prose(n, n), "new"),
        "fail": lambda: log.step(failing_run(n % 5 + 1), command="pytest", status="error"),
        "notes": lambda: log.fold("asked", prose(n, n)),
        "user": lambda: log.add(User(text=prose(n, n // 10 + 1), steering=n % 2 == 0)),
        "answer": lambda: log.add(Assistant(text=f"Answer {n}.")),
        "broken": lambda: log.add(Assistant(calls=(ToolCall("c0", "a b", "{"), ToolCall("", "", "[]")))),
        "ahead": lambda: log.add(Notice(text="Mode changed.", topic="mode", title="", ahead=True, digest="d")),
        "pin": lambda: log.add(Pin(entries=(id,))),
        "unpin": lambda: log.add(Pin(entries=(id,), pinned=False)),
        "drop": lambda: id in in_view - state.pins and log.add(manual.drop(state, [id])),
        "back": lambda: id in in_view or log.add(manual.bring_back(state, [id])),
        "undo": lambda: state.folds and undo(log, list(state.folds)[n % len(state.folds)]),
        "expiry": lambda: log.fold("expiry"),
        "asked": lambda: log.fold("asked"),
        "clear": lambda: (fold := clear(state)) and log.add(fold),
    }
    moves[move]()


@pytest.mark.parametrize("kind", ["error", "file in use"])
def test_errors_and_files_in_use_outlast_a_cost_fold(kind):
    log = Log(fold="off")
    viewed = log.step(prose("view", 40), name="read", paths=["src/parser.py"], limit=40)
    work(log, 28)
    failed = log.step(prose("error", 40), command="make check", status="error")
    plain = log.step(prose("plain", 40))
    log.step("More.", name="read", paths=["src/parser.py"], offset=41)
    work(log, 2)
    assert log.fold("expiry")
    assert log.sent(plain).startswith("[Folded")
    id, seed = (failed, "error") if kind == "error" else (viewed, "view")
    assert log.sent(id) == prose(seed, 40)
