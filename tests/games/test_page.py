"""The replay page of both games, in one browser."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from jaxrts import viewer
from jaxrts.games import tron
from jaxrts.games.microrts import Kind, Map, Order, Unit, Verb, parse_map, unit_table
from jaxrts.games.microrts.formats import Entry, Trace
from jaxrts.games.summary import GameInfo
from jaxrts.games.tron.replays import Replay
from jaxrts.viewer import tron as tron_viewer

pytestmark = pytest.mark.slow
NORTH, EAST, SOUTH, WEST = range(4)
FILLS = {"blue": "#1f6fc4", "red": "#d1495b"}
NAMES = GameInfo("room", "ann", "bob")


def entry(time, rows, *orders):
    """An entry whose units have the ids 1, 2, … in reading order."""
    position = parse_map("\n".join(["banks 5 4", *rows]))
    return Entry(time, position, orders, tuple(range(1, len(position.units) + 1)))


TRACE = Trace(
    unit_table(),
    (
        entry(
            0,
            ["W0 . W0 .", "W0 . L0 B1"],
            Order(0, 0, Verb.MOVE, EAST),
            Order(2, 0, Verb.MOVE, WEST),
            Order(0, 1, Verb.PRODUCE, EAST, Kind.BARRACKS),
        ),
        entry(
            10,
            ["W0 . W0 .", "W0 . L0 B1"],
            Order(0, 0, Verb.MOVE, EAST),
            Order(2, 1, Verb.ATTACK, target=(3, 1)),
        ),
        entry(15, ["W0 . W0 .", "W0 . L0 B1:8"]),
        entry(20, [". W0 W0 .", "W0 . L0 B1:8"]),
        entry(40, [". W0 W0 .", "W0 . L0 ."]),
    ),
    NAMES,
)
REPLAY = Replay(
    tron.parse_map("7 3\n 1     \n       \n   #  2"),
    ((EAST, NORTH), (SOUTH, NORTH), (SOUTH, WEST), (WEST, NORTH)),
).with_info(NAMES)
BOTH = pytest.mark.parametrize("game", [TRACE, REPLAY], ids=["microrts", "tron"])


@pytest.fixture(scope="module")
def tab(chromium):
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser.new_page(has_touch=True)


@pytest.fixture
def show(tab, tmp_path):
    """Opens a game's page, or `game.html`. It may neither fail nor ask for another file."""
    path, trouble = tmp_path / "game.html", []

    def note(event):
        trouble.append(getattr(event, "url", event))

    def show(game=None, link="", size=(1280, 720), title="A game"):
        if game is not None:
            (viewer if isinstance(game, Trace) else tron_viewer).save_html(path, game, title)
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(path.as_uri() + link)
        return tab

    for name in ("pageerror", "request"):
        tab.on(name, note)
    yield show
    for name in ("pageerror", "request"):
        tab.remove_listener(name, note)
    assert trouble == [path.as_uri()]


def box(page, selector):
    return page.eval_on_selector(selector, "own => own.getBoundingClientRect().toJSON()")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return int(page.input_value("#cycle"))


@pytest.mark.parametrize(("index", "colour", "other"), [(0, "red", "blue"), (1, "blue", "red")])
@pytest.mark.parametrize(
    ("loser", "winner", "board", "survivors"),
    [
        ("weights(1,0,0,0,0,0)", "worker_rush", ["--map=basesWorkers8x8A"], ".body"),
        ("steering(-9,9,99)", "steering(9,9,-99)", ["--map=open9", "--game=tron"], ""),
    ],
    ids=["microrts", "tron"],
)
def test_the_winner_is_named_in_its_colour_in_both_seats(
    command, show, loser, winner, board, survivors, index, colour, other
):
    options = *board, "--index", index, "--html", "game.html", "--json"
    said = json.loads(command("replay", loser, winner, *options)[1])
    assert (said["winner"], said[colour], said[other]) == (colour, winner, loser)
    page = show(link=f"#cycle={said['cycles']}")
    assert page.inner_text("#result") == said["result"]
    assert said["result"].startswith(f"{winner} ({colour}) wins: {other} ")
    assert board[0].removeprefix("--map=") in page.inner_text("#map")
    for own, agent, verdict in ((colour, winner, "won"), (other, loser, "lost")):
        text = page.inner_text(f"#{own}")
        assert text.startswith(agent) and text.endswith(verdict)
        assert FILLS[own] in page.get_attribute(f"#{own}", "style")
    left = page.locator(f"#board {survivors or '.head circle'}")
    fills = set(left.evaluate_all("all => all.map(own => own.getAttribute('fill'))"))
    assert fills & set(FILLS.values()) == {FILLS[colour]}


@pytest.mark.parametrize(
    ("game", "result", "crashes"),
    [
        (Trace(unit_table(), TRACE.entries[:4], GameInfo(max_cycles=20)), "limit of 20 cycles", 0),
        (Replay(tron.parse_map("3 1\n1 2"), ((EAST, WEST),)), "both crashed head-on", 2),
    ],
)
def test_a_draw_does_not_look_like_a_win(show, game, result, crashes):
    page = show(game, "#cycle=99")
    assert page.inner_text("#result").startswith("Draw: ") and result in page.inner_text("#result")
    assert page.inner_text("#players").count("drew") == 2
    places = [own.bounding_box()["x"] for own in page.locator("#board .crash").all()]
    assert len(set(places)) == crashes


@BOTH
def test_names_stay_text(show, game):
    name = "</script><b>x</b> <!-- & {{script}} \\1 $&"
    page = show(game.with_info(GameInfo(name, name, name)), title=name)
    assert page.title() == page.inner_text("h1") == page.inner_text("#red .agent") == name
    assert name in page.inner_text("#map") and name in page.inner_text("#result")
    assert not page.locator("header b, #events span b").count()


def test_orders_under_way_are_drawn_and_a_cancelled_one_is_no_move(show):
    def orders():
        drawn = page.locator("#board [data-of] > g")
        return drawn.evaluate_all("all => all.map(own => own.getAttribute('class'))")

    def filled(bar):
        whole, part = (box(page, f"#board {bar} rect:nth-child({n})")["width"] for n in (1, 2))
        return part / whole

    page = show(TRACE)
    assert orders() == ["cancelled", "cancelled", "produce"]
    page.click("[data-id='1']")
    assert "move right was cancelled: another order claims" in page.inner_text("#details")
    assert press(page, "ArrowRight") == 10 and orders() == ["move", "produce", "attack"]
    assert "move right, from cycle 10 to 20" in page.inner_text("#details")
    assert filled("[data-id='5'] .health") == pytest.approx(1, abs=0.06)
    assert press(page, "ArrowRight", "ArrowRight") == 20 and orders() == ["produce"]
    assert filled("[data-id='5'] .health") == pytest.approx(0.8, abs=0.05)
    assert filled(".progress") == pytest.approx(20 / 200, abs=0.01)
    legend = page.inner_text("#legend")
    assert all(word in legend for word in ("Barracks", "hit points", "attacking", "cancelled"))


def test_the_timeline_plots_strength_and_leads_to_events(show):
    page = show(TRACE)
    assert page.get_attribute("#chart path >> nth=1", "d").endswith("H10V-10H15V-8H20V-8H40V0")
    assert page.locator("#events span").all_inner_texts() == [
        "Blue attacks for the first time",
        "Red loses its last Base",
        "ann (blue) wins: red has no units left at cycle 40.",
    ]
    page.click("#marks button >> nth=0")
    assert press(page) == 10
    page.click("#scrub")
    assert press(page) == 20
    figures = "strength 5, units 4, bank 5, strength 8, units 1, bank 4"
    assert ", ".join(page.locator("#figures span").all_inner_texts()) == figures


def test_trons_timeline_has_the_territories_and_the_separation(show):
    page = show(REPLAY)
    page.click("text=The players are separated: blue has 5 cells, and red 7")
    assert press(page) == 3
    assert page.locator("#figures span").all_inner_texts() == ["territory 5", "territory 7"]
    assert page.get_attribute("#board polyline", "points") == "1,0 2,0 2,1 2,2"


@BOTH
def test_the_same_keys_links_and_typing_work_in_both_games(show, game):
    times = [0, 10, 15, 20, 40] if game is TRACE else [0, 1, 2, 3, 4]
    page = show(game, f"#cycle={times[2]}")
    assert [press(page), press(page, "ArrowLeft"), press(page, "End")] == [
        times[index] for index in (2, 1, 4)
    ]
    marked = sorted(set(map(int, page.locator("#events b").all_inner_texts())))
    assert [press(page, "Home", "n"), press(page, "End", "p")] == [marked[0], marked[-2]]
    page.click("#cycle")
    assert press(page, "3", "Enter") == 3
    page.wait_for_url("**#cycle=3")
    assert press(page, "ArrowRight") == next(time for time in times if time > 3)
    page.evaluate("location.hash = '#cycle=1'")
    expect(page.locator("#cycle")).to_have_value("1")
    page.click("#back")
    press(page, "Space")
    expect(page.locator("#cycle")).to_have_value(str(times[-1]), timeout=30_000)
    expect(page.locator("#play")).to_have_text("Play")


def test_focus_survives_a_frame(show):
    page = show(TRACE)
    page.focus("[data-id='1']")
    assert press(page, "End") == 40
    assert page.evaluate("document.activeElement.ariaLabel") == "blue Worker at 1, 0"
    press(page, "Home")
    page.focus("[data-id='5']")
    press(page, "End")
    assert page.evaluate("document.activeElement.id") == "board"
    assert page.inner_text("#details") == "Base 5 (red) is not on the board."


def test_a_large_board_fills_the_window_and_zooms_and_pans(show):
    units = Unit(Kind.WORKER, 0, 20, 20, 1), Unit(Kind.WORKER, 1, 63, 63, 1)
    page = show(Trace(unit_table(), (Entry(0, Map(64, 64, units), ()),)))
    assert box(page, "#floor")["height"] == pytest.approx(720, abs=1)
    letter = "[data-id='0'] text"
    fitted = box(page, letter)
    assert fitted["height"] > 9
    x, y = fitted["x"] + fitted["width"] / 2, fitted["y"] + fitted["height"] / 2
    page.mouse.move(x, y)
    page.mouse.wheel(0, -900)
    page.wait_for_selector("#board.zoomed")
    near = box(page, letter)
    assert near["height"] > 30 and near["left"] < x < near["right"]
    page.mouse.down()
    page.mouse.move(x + 50, y - 30)
    page.mouse.up()
    press(page, "d")
    moved = box(page, letter)
    assert (moved["x"] - near["x"], moved["y"] - near["y"]) == pytest.approx((-30, -30), abs=1)
    press(page, "0", "+")
    assert box(page, "#floor")["height"] == pytest.approx(1080, abs=1)


@BOTH
def test_it_fits_a_phone_and_zooms_by_a_pinch(show, game):
    page = show(game.with_info(GameInfo(*["long" * 30] * 3)), size=(320, 568))
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    floor = box(page, "#floor")
    assert floor["width"] == pytest.approx(320, abs=1) and floor["bottom"] < 568
    touch, y = page.context.new_cdp_session(page), floor["y"] + 50
    for kind, gap in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": 160 + side * gap, "y": y} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert box(page, "#floor")["width"] > 400


@BOTH
def test_a_replay_plays_inside_a_notebooks_page(show, game, tmp_path):
    name = '"><i>&amp;'
    shown = game.with_info(GameInfo(blue=name))._repr_html_()
    (tmp_path / "game.html").write_text(f"<!doctype html>{shown}{shown}", "utf-8")
    page = show()
    first, second = (page.frame_locator(f"iframe >> nth={n}") for n in (0, 1))
    expect(first.locator("#blue .agent")).to_have_text(name)
    first.locator("#play").click()
    expect(first.locator("#cycle")).to_have_value(
        first.locator("#last").inner_text(), timeout=30_000
    )
    expect(second.locator("#cycle")).to_have_value("0")
