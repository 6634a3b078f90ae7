"""A live line for each running task."""

import logging
from functools import partial

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from generator.base.progress import Task
from generator.cli.tables import human_size


class Bars(logging.Handler):
    """Draws a bar for each log record that has a task, and prints the other records."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: list[Task] = []
        self._console = Console(stderr=True, highlight=False, markup=False)
        self._live = Live(console=self._console, get_renderable=self._table, transient=True)

    def emit(self, record: logging.LogRecord) -> None:
        if task := getattr(record, "task", None):
            task.on_finish = partial(self._finish, task)
            self._tasks.append(task)
            self._live.start()
        else:
            self._console.print(record.getMessage(), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()
        super().close()

    def _finish(self, task: Task) -> None:
        """With the last task the display ends, so that a result starts on a clean line."""
        self.acquire()
        try:
            self._tasks.remove(task)
            if not self._tasks:
                self._live.stop()
        finally:
            self.release()

    def _table(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for task in list(self._tasks):
            bar = ProgressBar(task.total, task.done, width=24)
            received = human_size(task.done) if task.done else ""
            table.add_row(bar, Text(task.description), received)
        return table
