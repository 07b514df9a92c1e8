"""The `brain` program."""

import atexit
import gc


def main() -> None:
    # Looking for cycles, while it starts and again as it ends, would take a tenth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from plainbrain import cli

    cli.main()


if __name__ == "__main__":
    main()
