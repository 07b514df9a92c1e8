import pytest

from plainbrain.brain import Brain
from plainbrain.setup import answers
from plainbrain.setup.build import build


@pytest.fixture
def set_up(repo):
    """Build from these answers, and give a Brain that has the new settings."""

    def run(**given):
        with Brain() as brain:
            complete = answers.complete(brain.context, answers.current(brain.context, []), given)
            run.receipt = brain.writer.run(build, {"answers": complete, "convert": "format" in given})
        return Brain()

    return run
