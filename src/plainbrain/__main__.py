"""The `brain` program."""

import atexit
import gc
import os
import sys

from plainbrain import quick_imports


def main() -> None:
    # Looking for cycles, while it starts and again as it ends, would take a tenth of a short command's time.
    gc.set_threshold(300_000)
    # Our matrices are small, and the threads that NumPy would start for them spin for longer than a search takes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    quick_imports.install()
    codes: list[object] = []
    atexit.register(_leave, codes)  # first, so that it runs last
    from plainbrain import cli

    try:
        cli.main()
    except SystemExit as stop:
        codes.append(stop.code or 0)
        raise


def _leave(codes: list[object]) -> None:
    """Spare a command that has loaded the encoder the time of taking it apart."""
    gc.freeze()
    if "onnxruntime" not in sys.modules or not codes or not isinstance(codes[0], int):
        return
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (OSError, ValueError, AttributeError):  # a stream is closed or missing, which Python itself deals with
        return
    os._exit(codes[0])


if __name__ == "__main__":
    main()
