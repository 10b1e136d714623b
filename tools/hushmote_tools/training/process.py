"""Training runs in a process of its own, at low priority, so that a gateway on the same Pi comes first."""

import os
import signal
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection

from hushmote.errors import UserError
from hushmote_tools.training.model_promotion import Report

_EXTRA = ("jax", "jaxlib", "optax", "sklearn", "scipy")


def in_subprocess(job: Callable[[Report], str], report: Report) -> str:
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_work, args=(job, sender))
    child.start()
    sender.close()
    try:
        while isinstance(message := receiver.recv(), float):
            report(message)
    except EOFError:
        child.join()
        hint = " The machine may have run out of memory." if child.exitcode == -signal.SIGKILL else ""
        raise UserError(f"training stopped early, and the old model is still in use.{hint}") from None
    finally:
        child.kill()
        child.join()
    if isinstance(message, Exception):
        raise message
    return str(message)


def _work(job: Callable[[Report], str], sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends this process
    os.nice(10)
    try:
        sender.send(job(lambda fraction: sender.send(float(fraction))))
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        advice = "Add it with `pip install 'hushmote[train]'`. The shipped models work without it."
        sender.send(UserError(f"training needs {error.name}, from the `train` extra. {advice}"))
    except (UserError, OSError) as error:
        sender.send(error)
