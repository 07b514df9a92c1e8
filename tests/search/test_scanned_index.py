import random

import pytest

# A shape that the maintained scanner knows and our own scrubber does not.
TOKEN = "pul" + "-" + "".join(random.Random(3).choices("0123456789abcdef", k=40))


@pytest.mark.needs("kingfisher_sdk")
def test_a_refresh_takes_a_token_out_of_what_a_hook_indexed(brain, brain_dir):
    brain_dir.mkdir(exist_ok=True)
    path = brain_dir / "stack.md"
    for ending in ("on Fridays", "on Mondays and Fridays"):
        path.write_text(f"# Stack\n\nDeploy the quokka stack with {TOKEN} {ending}.\n")
        brain.search.refresh(quick=True, seconds=5)
        brain.refresh(download=False)
        [hit] = brain.recall("quokka stack")
        assert f"with [redacted PULUMI_API_TOKEN] {ending}" in hit.body
        assert brain.recall(TOKEN[4:]) == []
        assert TOKEN in path.read_text()
