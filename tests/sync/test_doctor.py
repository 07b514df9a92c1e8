from helpers import write
from plainbrain import Brain
from plainbrain.setup import doctor


def test_doctor_warns_of_files_that_a_sync_left_out(tmp_path, brain_dir):
    def warnings():
        Brain().remotes.sync()
        return [each.message for each in doctor.examine() if (each.check, each.level) == ("sync", "warning")]

    Brain().remotes.add("home", f"sqlite://{tmp_path / 'memory.db'}")
    path = write(brain_dir / "binary.md", "Not\0text\n")
    assert warnings() == ["The last sync with home left out 1 file. Run `brain remote list` to see why."]
    path.unlink()
    assert warnings() == []
