"""Run folders written by hand, with scores whose means are easy to work out."""

import json

import tomli_w

SETTINGS = {"game": "breakout", "preset": "fast", "value_weight": 0.5}


def write_run(folder, scores, began=None, **settings):
    """Each game takes 1,000 steps and 6 seconds."""
    folder.mkdir(parents=True)
    (folder / "config.toml").write_text(tomli_w.dumps(SETTINGS | settings), encoding="utf-8")
    rows = "".join(f"{score},1000,{6 * i},{1000 * i},0\n" for i, score in enumerate(scores, 1))
    header = json.dumps({"format_version": 1} | ({"t_start": began} if began else {}))
    (folder / "monitor.csv").write_text(f"#{header}\nr,l,t,step,truncated\n{rows}")
    return folder


def write_summary(run, **fields):
    (run / "summary.json").write_text(json.dumps(fields))
    return run


def evaluate(run, *points, games=10):
    rows = "".join(f"{step},{mean},0,0,{games},0\n" for step, mean in points)
    (run / "evaluations.csv").write_text(f"step,mean,median,max,episodes,truncated\n{rows}")


def write_sweep(folder, groups):
    content = {"format_version": 4, "setting": groups[0].partition("=")[0], "groups": groups}
    (folder / "sweep.json").write_text(json.dumps(content))
    return folder


def column(table, key):
    return [row[key] for row in table.rows]


def write_group(folder, slopes, **settings):
    """Each seed plays 200 games, and game i scores slope * i."""
    for seed, slope in enumerate(slopes):
        scores = [slope * i for i in range(1, 201)]
        write_run(folder / f"seed-{seed}", scores, seed=seed, **settings)
    seeds = list(range(len(slopes)))
    content = {"format_version": 5, "seeds": seeds, "settings": SETTINGS | settings}
    (folder / "seeds.json").write_text(json.dumps(content))
    return folder
