"""TensorBoard events, under Stable-Baselines3's tag names so that runs overlay.

Records are written here and not by `tf.summary`, which could not sync them before a checkpoint,
nor write them again when their file is replaced.
"""

import io
import struct
import time
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from breakout.errors import RunError
from breakout.reports.events import Episode, EvaluationSummary, Listener, Progress
from breakout.reports.logs import LogFile
from breakout.settings import Settings
from breakout.storage.checkpoint import RunState
from breakout.storage.config_file import format_config
from breakout.storage.files import explaining_disk_errors, write_atomically
from breakout.storage.run_folder import RunFolder

PREFIX = "events.out.tfevents."


class TensorBoard(Listener):
    def __init__(
        self, folder: RunFolder, settings: Settings, state: RunState, graph: bytes
    ) -> None:
        """Continue the curves from `state`. Later points were not checkpointed, and are dropped."""
        steps, episodes, config = state.steps, state.episodes, format_config(settings)
        earlier = sorted(folder.path.glob(f"{PREFIX}*.{'[0-9]' * 4}.a3c"))
        for path in earlier:
            _drop_events_after(path, steps if steps else -1, episodes)
        self._file = LogFile(folder, f"{PREFIX}{int(time.time())}.{len(earlier):04}.a3c")
        self._chapter_tags = settings.traits.chapter_logs
        self._last_steps = steps
        self._write(steps, file_version="brain.Event:2")
        # A TensorBoard that stayed open still holds the dropped points. This makes it forget them.
        # It ignores the first such event that it sees.
        for _ in range(2):
            self._write(steps and steps + 1, session_log=SessionLog(status=SessionLog.START))
        indented = "".join(f"    {line}\n" for line in config.splitlines())  # Markdown for code.
        self._write(steps, summary=text_pb("settings", indented))
        if not steps:
            self._write(steps, graph_def=graph)

    def on_episode(self, episode: Episode) -> None:
        if self._chapter_tags:
            scalars = {
                "Total Reward/Episode": episode.score,
                "Average Max Prob/Episode": episode.mean_max_probability,
                "Duration/Episode": episode.length,
            }
            self._write_scalars(episode.number, scalars)

    def on_progress(self, progress: Progress) -> None:
        self._file.flush()

    def on_evaluation(self, evaluation: EvaluationSummary) -> None:
        scores = {"mean": evaluation.mean, "median": evaluation.median, "max": evaluation.max}
        self._write_scalars(evaluation.steps, {f"eval/{k}_reward": v for k, v in scores.items()})

    def on_checkpoint(self, progress: Progress) -> None:
        self.on_point(progress)
        self._file.sync()

    def on_point(self, progress: Progress) -> None:
        if progress.steps == self._last_steps:
            return
        self._last_steps, metrics = progress.steps, progress.figures
        scalars = {
            "rollout/ep_rew_mean": progress.mean_score_100,
            "rollout/ep_len_mean": progress.mean_length_100,
            "time/fps": progress.steps_per_second,
            "train/learning_rate": progress.learning_rate,
            "train/entropy_loss": -metrics["entropy"] if "entropy" in metrics else None,
        } | {f"train/{name}": value for name, value in metrics.items()}
        self._write_scalars(progress.steps, {k: v for k, v in scalars.items() if v is not None})

    def _write_scalars(self, step: int, scalars: dict[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(step, summary=Summary(value=values))

    def _write(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        RecordWriter(self._file).write(event.SerializeToString())


def _drop_events_after(path: Path, steps: int, episodes: int) -> None:
    content = path.read_bytes()
    kept, start = io.BytesIO(), 0
    # A record is its length (8 bytes), a checksum (4), the event and a checksum (4).
    while start + 12 <= len(content):
        end = start + 16 + struct.unpack_from("<Q", content, start)[0]
        if end > len(content):
            break
        try:
            event = Event.FromString(content[start + 12 : end - 4])
        except DecodeError:
            break
        by_episode = any(value.tag.endswith("/Episode") for value in event.summary.value)
        if event.step <= (episodes if by_episode else steps):
            kept.write(content[start:end])
        start = end
    if kept.tell() == len(content):
        return
    try:
        write_atomically(path, kept.getvalue())
    except RunError:  # Windows refuses to replace a file that TensorBoard has open.
        with explaining_disk_errors(path), path.open("r+b") as file:
            file.truncate(file.write(kept.getvalue()))
