"""Runs a service in the foreground."""

import asyncio
import logging
import signal
from collections.abc import Coroutine


def serve(service: Coroutine[None, None, None]) -> None:
    """Run until Ctrl-C or SIGTERM. Either lets the service say that it has gone."""

    async def until_terminated() -> None:
        task = asyncio.create_task(service)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            await task
        except asyncio.CancelledError:
            current = asyncio.current_task()
            if current is not None and current.cancelling():
                raise

    logging.getLogger("negobus_services").setLevel(logging.INFO)
    asyncio.run(until_terminated())
