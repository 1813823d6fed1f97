import ale_py
import gymnasium
import numpy as np
import pytest
from skimage.color import rgb2gray
from skimage.transform import resize

from breakout import InputError
from breakout.games.atari import Atari
from breakout.games.batch import Games, Limits
from breakout.games.names import resolve_game
from breakout.games.spec import GameSpec, derive_seeds
from breakout.games.textbook import FramePreparer, Textbook
from breakout.settings import Settings
from breakout.training.open_games import open_games

NO_LIMITS = Limits(10**6, 0)
TEXTBOOK = GameSpec("breakout", Textbook)


def shown_digits(screen):
    return screen[5:15, 36:80].any(axis=2)


def test_the_native_score_is_the_one_on_the_screen():
    games = Games(
        GameSpec("breakout", Atari, sticky=0.25), derive_seeds(2, 5), NO_LIMITS, with_screen=True
    )
    random, lives_lost = np.random.default_rng(3), 0
    while True:
        last_screen, step = games.screen(), games.step(random.integers(4, size=2))
        lives_lost += step.life_lost[0] | step.terminated[0]
        if step.terminated[0]:
            if step.results[0].score > 0:
                break
            lives_lost = 0
    assert lives_lost == 5, "a game is all five lives"
    # Ask a second emulator to draw that score, which Breakout keeps as decimal digits in RAM.
    emulator = ale_py.ALEInterface()
    emulator.loadROM(ale_py.roms.get_rom_path("breakout"))
    for score in (step.results[0].score, step.results[0].score + 1):
        emulator.setRAM(77, int(f"{score:.0f}", 16))
        emulator.act(0)
        emulator.act(0)
        same = (shown_digits(emulator.getScreenRGB()) == shown_digits(last_screen)).all()
        assert same == (score == step.results[0].score)


def test_scores_are_not_clipped():
    games = Games(GameSpec("space_invaders", Atari), derive_seeds(1, 0), Limits(200, 0))
    steps = [games.step(np.array([1])) for _ in range(200)]
    assert max(step.rewards[0] for step in steps) >= 5
    assert steps[-1].results[0].score == sum(step.rewards[0] for step in steps)


def test_a_game_that_is_never_served_is_cut_off_and_the_other_plays_on():
    games = Games(GameSpec("breakout", Atari), derive_seeds(2, 0), Limits(10**6, 120))
    count = 0
    while count := count + 1:
        step = games.step(np.array([0, 1]))  # The first never presses FIRE.
        if step.truncated.any():
            break
    assert step.truncated.tolist() == [True, False]
    assert step.results[-1].truncated
    assert count == 120
    assert (games.observations[0] == games.observations[0, -1]).all(), (
        "a new game's stack is its first frame"
    )
    np.testing.assert_array_equal(games.observations[1], step.next_states["observations"][1])


def test_frames_are_ale_pys_but_for_the_black_ones_before_a_game():
    seeds, random = derive_seeds(1, 0), np.random.default_rng(0)
    games = Games(GameSpec("breakout", Atari), seeds, NO_LIMITS)
    theirs = ale_py.AtariVectorEnv("breakout", 1, autoreset_mode="SameStep", use_fire_reset=False)
    (stack,), _ = theirs.reset(seed=seeds)
    ended = 0
    for _ in range(400):
        black = sum(not frame.any() for frame in stack)
        np.testing.assert_array_equal(games.observations[0], stack[np.maximum(np.arange(4), black)])
        actions = random.integers(4, size=1)
        ended += games.step(actions).terminated[0]
        (stack,), *_ = theirs.step(actions)
    assert ended


def test_an_action_out_of_range_is_an_error_and_not_a_hang():
    with pytest.raises(ValueError, match="out of range"):
        Games(GameSpec("breakout", Atari), derive_seeds(1, 0), NO_LIMITS).step(np.array([4]))


@pytest.mark.parametrize("kind", [Atari, Textbook])
def test_crop_keeps_rows_18_to_101_of_110(kind):
    games = Games(GameSpec("breakout", kind, crop=True), derive_seeds(1, 0), NO_LIMITS, True)
    games.step(np.array([0]))
    whole = resize(rgb2gray(games.screen()), (110, 84)) * 255
    errors = [np.abs(games.observations[0, -1] - whole[top : top + 84]).mean() for top in range(26)]
    assert np.argmin(errors) == 18


def test_the_textbook_serves_and_refills_its_stack_after_a_lost_life():
    games = Games(TEXTBOOK, derive_seeds(1, 0), NO_LIMITS)
    assert (games.observations[0] == games.observations[0, 0]).all()
    while not games.step(np.array([2])).life_lost[0]:
        pass
    assert (games.observations[0] == games.observations[0, 0]).all()
    assert [games.step(np.array([2])).actions[0] for _ in range(2)] == [0, 2]
    assert (games.observations[0, 0] != games.observations[0, -1]).any()


def test_the_textbooks_shortcuts_stay_within_a_grey_level_of_scikit_image():
    games, preparer = Games(TEXTBOOK, derive_seeds(1, 0), NO_LIMITS), FramePreparer(TEXTBOOK)
    for count in range(60):
        previous = games.screen()
        games.step(np.array([count % 3]))
        grey = rgb2gray(np.maximum(previous, games.screen()))
        plain = np.uint8(resize(grey, (84, 84), mode="constant", anti_aliasing=False) * 255)
        for _ in range(2):  # The second time, no row has changed.
            error = np.abs(preparer.prepare(previous, games.screen()) - plain.astype(int))
            assert error.max() <= 1
            assert error.mean() < 0.005


def test_the_textbooks_screens_are_gymnasiums():
    games = Games(TEXTBOOK, np.array([0]), NO_LIMITS)
    theirs = gymnasium.make("ALE/Breakout-v5", frameskip=4, repeat_action_probability=0)
    theirs.reset(seed=0)
    theirs.step(1)  # Seed 0 starts with one FIRE.
    for action in np.random.default_rng(0).integers(3, size=(1000, 1)):
        step = games.step(action)
        screen, reward, game_over, *_ = theirs.step(step.actions[0] + 1)
        assert (step.rewards[0], step.terminated[0]) == (reward, game_over)
        if game_over:
            break
        np.testing.assert_array_equal(games.screen(), screen)
    assert game_over


def test_neighbouring_seeds_share_no_games():
    seeds = np.concatenate([derive_seeds(64, seed) for seed in range(4)])
    assert len(set(seeds)) == 256
    assert 0 <= seeds.min() <= seeds.max() < 2**31


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Breakout", ("breakout", 0)),
        ("ALE/Breakout-v5", ("breakout", 0.25)),
        ("BreakoutDeterministic-v4", ("breakout", 0)),
        ("BreakoutNoFrameskip-v4", ("breakout", 0)),
        ("ale_py:ALE/Breakout-v5", ("breakout", 0.25)),
        ("ale_py:BreakoutNoFrameskip-v4", ("breakout", 0)),
        ("Breakout-v3", ("breakout", 0)),
        ("cartpole", ("CartPole-v1", 0)),
        ("Blackjack-v1", ("Blackjack-v1", 0)),
        ("mine:Pong-v0", ("mine:Pong-v0", 0)),
        ("Breakout-v0", ("breakout", 0.25)),
        (" space invaders", ("space_invaders", 0)),
        ("Ms. Pac-Man", ("ms_pacman", 0)),
        ("Q*bert", ("qbert", 0)),
    ],
)
def test_game_names(written, expected):
    assert resolve_game(written) == expected


@pytest.mark.parametrize(("written", "message"), [("brekout", "mean breakout"), ("combat", "two")])
def test_unplayable_games(written, message):
    with pytest.raises(InputError, match=message):
        resolve_game(written)


def test_a_game_starts_with_no_ops_alone_and_its_first_serve_varies():
    games = Games(GameSpec("breakout", Atari), derive_seeds(8, 0), NO_LIMITS)
    for _ in range(60):
        assert not games.step(np.zeros(8, int)).life_lost.any(), "nobody has served"
    for _ in range(6):
        games.step(np.ones(8, int))
    assert len({frames.tobytes() for frames in games.observations}) > 1


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"mode": 8}, {"difficulty": 1, "full_action_space": True}])
def test_a_mode_or_a_difficulty_reaches_the_emulator(options):
    usual, other = (
        Games(GameSpec("breakout", Atari, env_kwargs=kwargs), derive_seeds(2, 0), NO_LIMITS, True)
        for kwargs in ({"mode": 0}, options)
    )
    native = Games(GameSpec("breakout", Atari), derive_seeds(2, 0), NO_LIMITS)
    assert np.abs(usual.observations - native.observations.astype(int)).mean() < 3
    assert len(other.actions.names) == (18 if "difficulty" in options else 4)
    if "difficulty" in options:  # The paddle is half as wide.
        widths = [games.screen()[190, 8:150].any(axis=1).sum() for games in (usual, other)]
        assert widths[1] < widths[0]
    results = [game for _ in range(300) for game in other.step(np.ones(2, int)).results]
    assert results or "mode" in options
    with pytest.raises(InputError, match="mode must be one of"):
        Games(GameSpec("breakout", Atari, env_kwargs={"mode": 3}), derive_seeds(1, 0), NO_LIMITS)


def test_mix_sticky_frees_every_second_worker_of_sticky_actions():
    def screen_after_play(worker, **chosen):
        settings = Settings(threads=2, envs_per_thread=1, **chosen)
        games = open_games(settings, settings.game_spec, 0, worker)
        for actions in np.random.default_rng(0).integers(4, size=(60, 1)):
            games.step(actions)
        return games.observations.tobytes()

    for worker, (same, other) in enumerate([(0.25, 0), (0, 0.25)]):
        mixed = screen_after_play(worker, sticky=0.25, mix_sticky=True)
        assert mixed == screen_after_play(worker, sticky=same)
        assert mixed != screen_after_play(worker, sticky=other)


@pytest.mark.parametrize("crop", [False, True])
def test_the_usual_mode_gives_the_usual_frames_to_one_grey_level(crop):
    usual, mode_0 = (
        Games(GameSpec("breakout", Atari, crop=crop, env_kwargs=x), derive_seeds(1, 0), NO_LIMITS)
        for x in ({}, {"mode": 0})
    )
    for action in [0, 0, 2, 2, 3]:  # Unserved, since the ball's path depends on the start.
        usual.step(np.array([action])), mode_0.step(np.array([action]))
        assert np.abs(usual.observations - mode_0.observations.astype(int))[0, -1].max() <= 1
