from click.testing import CliRunner

from helpers import note, write
from plainbrain.cli import brain as command_line
from plainbrain.core import config
from plainbrain.setup import doctor


def recall(*args):
    return CliRunner().invoke(command_line, ["recall", *args])


def test_a_mistyped_option_is_searched_for_with_a_warning(brain_dir):
    note(brain_dir, "push", "Never push with --force")
    assert "Did you mean --all-repos?" in recall("push", "--all-repo").stderr
    quiet = recall("--", "--force")
    assert "Never push" in quiet.stdout and not quiet.stderr


def test_an_options_value_may_start_with_a_dash(brain_dir):
    note(brain_dir, "push", "Never push to main", tags="[-wip]")
    tagged = recall("push", "--tag", "-wip")
    assert "Never push" in tagged.stdout and not tagged.stderr
    assert "-1 is not in the range" in recall("push", "--limit", "-1").stderr


def test_results_are_not_padded_with_what_barely_matches(brain, brain_dir):
    long = "The minutes go on about other things. " * 300
    note(brain_dir, "thumbnails", "Thumbnails crash without libvips")
    note(brain_dir, "partly", "Minutes of May", f"{long} One crash.")
    note(brain_dir, "wholly", "Minutes of June", f"A thumbnail. {long} One crash.")
    assert [hit.name for hit in brain.recall("thumbnail crash")] == ["thumbnails", "wholly"]


def test_doctor_says_that_semantic_recall_fails_without_the_encoder():
    write(config.config_path(), "retrieval = 'semantic'\n")
    assert [each.level for each in doctor.examine() if each.check == "encoder"] == ["error"]
